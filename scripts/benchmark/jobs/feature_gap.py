"""How near an MCE fit is, by one rule for both sides."""

import numpy as np


def relative_gap(features, visits, expert_visits):
    """The largest error in a feature's expected total, over the expert's largest total."""
    excess, totals = (visits - expert_visits) @ features, expert_visits @ features
    return float(np.abs(excess).max() / np.abs(totals).max())
