"""econirl's nested fixed point, on the same three tables as ours."""

from pathlib import Path

import numpy as np
import pandas as pd
from econirl import NFXP
from econirl.core.reward_spec import RewardSpec

from benchmark.jobs.clock import now, timed


def rust(folder, discount, seed):
    log, moves, table = (
        pd.read_csv(Path(folder, f"{name}.csv")).assign(
            action=lambda rows: (rows.action == "replace").astype(int)
        )
        for name in ("decisions", "transitions", "features")
    )
    size, names = table.state.nunique(), list(table.columns[2:])
    transitions, features = np.zeros((2, size, size)), np.zeros((size, 2, len(names)))
    transitions[moves.action, moves.state, moves.next_state] = moves.probability
    features[table.state, table.action] = table[names]

    def fit():
        utility = RewardSpec(features, names=names)
        model = NFXP(size, discount=discount, utility=utility, se_method="asymptotic", seed=seed)
        return model.fit(log, state="state", action="action", id="bus", transitions=transitions)

    first_fit, model = timed(fit)
    return {
        # A script of one fit would end here.
        "command": now(),
        "first_fit": first_fit,
        "second_fit": timed(fit)[0],
        "weights": model.params_,
        "std_errors": model.se_,
        "log_likelihood": model.log_likelihood_,
    }
