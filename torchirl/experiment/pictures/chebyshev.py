"""Figure 1 of Doko et al. (2024): with two features, ROIL's policy is the centre of a square."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from torchirl.core.arrays import Array
from torchirl.experiment.pictures.sheet import COLOURS, EXPERT, LEARNER
from torchirl.tabular.lp.centring import with_endings_paid_ahead
from torchirl.tabular.lp.evidence import Evidence
from torchirl.tabular.lp.oracle import Oracle
from torchirl.tabular.lp.policy_set import PolicySet
from torchirl.tabular.solves import Systems

# A multiple of 4, so that the outline reaches exactly as far as the set along each feature.
_DIRECTIONS = 48


def outline(oracle: Oracle) -> Array:
    """(N, 2) the features Φᵀu of the set's best policy in each direction, going round."""
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    corners = []
    for direction in np.stack([np.cos(angles), np.sin(angles)], axis=1):
        best = oracle.maximise(oracle.mdp.features.reward(direction))
        corners.append(oracle.features(oracle.policies.policy(best.actions, best.banded_rows)))
    return np.array(corners)


def feature_sets(axes: Axes, evidence: Evidence, policy: Array) -> None:
    mdp, systems = with_endings_paid_ahead(evidence.mdp), Systems(evidence.mdp)
    every = Oracle(mdp, PolicySet.of(mdp), systems)
    consistent, own = outline(Oracle(mdp, evidence.consistent(), systems)), every.features(policy)
    regret = np.abs(consistent - own).max()
    axes.fill(*outline(every).T, color="#e4e4e4", label="all policies")
    axes.fill(*consistent.T, color=COLOURS[2], alpha=0.6, label="consistent experts")
    axes.add_patch(Rectangle(own - regret, 2 * regret, 2 * regret, fill=False, ls="--", ec=LEARNER))
    axes.plot(*own, "o", color=LEARNER, label=f"policy: regret {regret:.3g}")
    axes.plot(*mdp.features.expectation(evidence.occupancy), "x", color=EXPERT, label="samples")
    # Room for the legend.
    axes.update_datalim([(own[0], axes.dataLim.y1 + 0.25 * max(axes.dataLim.size))])
    axes.set_aspect("equal", "datalim")
    axes.set(title="Expected features", xlabel=mdp.features.names[0], ylabel=mdp.features.names[1])
    axes.legend(loc="upper center", ncols=2, fontsize=7, columnspacing=1)
