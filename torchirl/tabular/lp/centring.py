"""Features without the large numbers that no regret depends on, and that would drown it."""

from copy import copy

import numpy as np
from scipy import sparse

from torchirl.core.arrays import Array
from torchirl.core.features import Features
from torchirl.core.mdp import TabularMDP


def centred(mdp: TabularMDP) -> TabularMDP:
    """The same model, in which the difference Φᵀ(u − u′) of any two occupancies is unchanged.

    Fillers become 0. Where all occupancies have the same mass, features also lose their offsets,
    so that a constant one becomes exactly 0.
    """
    mdp = with_endings_paid_ahead(mdp)
    features, offsets = mdp.features, np.zeros(mdp.features.count)
    varies = np.ones(features.count, dtype=bool)
    if mdp.discount == 0 or not can_end(mdp):
        ranges, means = features.ranges(), features.used @ features.matrix / features.used.sum()
        # A feature that reaches 0 stays as it is, which keeps a sparse one sparse.
        offsets, varies = np.where(np.abs(means) > ranges, means, 0.0), ranges > 0
    if features.used.all() and varies.all() and not offsets.any():
        return mdp

    model = copy(mdp)
    model.features = copy(features)
    if sparse.issparse(features.matrix):
        matrix = features.matrix.copy()
        matrix.sum_duplicates()
        kept = features.used.repeat(np.diff(matrix.indptr)) & varies[matrix.indices]
        matrix.data = np.where(kept, matrix.data - offsets[matrix.indices], 0.0)
    else:
        matrix = np.where(features.used[:, None] & varies, features.matrix - offsets, 0.0)
    model.features.matrix = matrix
    return model


def with_endings_paid_ahead(mdp: TabularMDP) -> TabularMDP:
    """The same model, in which each pair has the features of the endings that it may lead to.

    Occupancies then need no terminal states.
    """
    features, ends = mdp.features, np.flatnonzero(mdp.features.endings)
    if len(ends) == 0:
        return mdp
    rows = features.to_pairs(np.arange(features.matrix.shape[0]))
    own = sparse.diags_array(mdp.available.ravel().astype(float)) @ features.matrix[rows.ravel()]
    ahead = mdp.discount * mdp.transitions[:, ends] @ features.matrix[rows[ends, 0]]
    model = copy(mdp)
    model.features = Features(own + ahead, features.names, mdp.states, mdp.available)
    return model


def can_end(mdp: TabularMDP) -> bool:
    """Whether any action leads to a terminal state."""
    return bool(mdp.terminal.any() and mdp.terminal[mdp.transitions.indices].any())


def magnitudes(features: Features) -> Array:
    """(K,) each feature's mean absolute value, over the rows that are used."""
    return features.used @ abs(features.matrix) / features.used.sum()
