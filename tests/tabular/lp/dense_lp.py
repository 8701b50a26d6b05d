"""The paper's programs, dense and term by term, sharing no code with the library."""

import numpy as np
from scipy.optimize import linprog

import torchirl as ti
from tests.oracles import dense

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def labels(states, actions):
    """Scattered state-action labels, which form no trajectory."""
    return ti.Demonstrations.from_episodes([[s] for s in states], [[a] for a in actions])


def random_labels(mdp, seed, count=6, agree=True):
    rng = np.random.default_rng(seed)
    habit = (rng.random(mdp.shape) * mdp.available).argmax(axis=1)
    states = rng.choice(np.flatnonzero(~mdp.terminal), count)
    whim = (rng.random((count, mdp.n_actions)) * mdp.available[states]).argmax(axis=1)
    return labels(states, habit[states] if agree else whim)


def occupancy_of(mdp, policy):
    chain = np.einsum("sa,sat->st", policy, dense(mdp))
    visits = np.linalg.solve(np.eye(mdp.n_states) - mdp.discount * chain.T, mdp.start)
    return visits[:, None] * policy


class DenseLP:
    """Variables are u, flat, and then t."""

    def __init__(self, mdp, demos, slack=None):
        self.mdp, self.size = mdp, mdp.available.size
        self.phi = mdp.features.to_pairs(mdp.features.dense()).reshape(self.size, -1)
        endings = self.phi[:: mdp.n_actions] * mdp.terminal[:, None]
        self.phi = self.phi + mdp.discount * dense(mdp).reshape(self.size, -1) @ endings
        self.corners = np.vstack([np.eye(self.phi.shape[1]), -np.eye(self.phi.shape[1])])
        own_state = np.repeat(np.eye(mdp.n_states), mdp.n_actions, axis=1)
        self.flow = (own_state - mdp.discount * dense(mdp).reshape(self.size, -1).T)[~mdp.terminal]
        counts, estimate = np.zeros((2, *mdp.shape))
        for state, action, time in zip(demos.observations, demos.actions, demos.times, strict=True):
            counts[state, action] += 1
            estimate[state, action] += mdp.discount**time
        self.estimate = estimate.ravel() / (self.flow @ estimate.ravel()).sum()

        self.consistency = []
        for state in np.flatnonzero(counts.any(axis=1)):
            visits = counts[state].sum()
            for action, seen in enumerate(counts[state] / visits):
                pair = np.eye(self.size)[state * mdp.n_actions + action]
                width = (slack or 0) / np.sqrt(visits)
                self.consistency.append((pair - (seen + width) * own_state[state], 0))
                self.consistency.append(((seen - width) * own_state[state] - pair, 0))

    def minimax(self, rewards, targets, limits):
        """min t, with t ≥ target − uᵀΦw for each reward, and row·u ≤ bound for each limit."""
        rows = [np.append(-self.phi @ w, -1) for w in rewards]
        rows += [np.append(row, 0) for row, _ in limits]
        solved = linprog(
            np.append(np.zeros(self.size), 1),
            A_ub=rows,
            b_ub=[*-np.asarray(targets), *(bound for _, bound in limits)],
            A_eq=np.pad(self.flow, [(0, 0), (0, 1)]),
            b_eq=self.mdp.start[~self.mdp.terminal],
            bounds=[(0, None if ok else 0) for ok in self.mdp.available.ravel()] + [(None, None)],
            options=TIGHT,
        )
        assert solved.status == 0, solved.message
        return solved.fun

    def lpal(self, limits=()):
        """The optimal value, and the objective as a function of the policy."""
        return self._program(self.corners, self.corners @ (self.estimate @ self.phi), limits)

    def roil(self, rewards=None, eta=None):
        rewards, limits = self.corners if rewards is None else np.array(rewards), self.consistency
        if eta is not None:
            radius = eta * self.lpal(limits)[0]
            rows = self.corners @ self.phi.T
            limits = limits + [(row, row @ self.estimate + radius) for row in rows]
        return self._program(rewards, [self.best(w, limits) for w in rewards], limits)

    def best(self, weights, limits=()):
        return -self.minimax([weights], [0], limits)

    def is_consistent(self, policy):
        occupancy = occupancy_of(self.mdp, policy).ravel()
        return all(row @ occupancy <= 1e-8 for row, _ in self.consistency)

    def _program(self, rewards, targets, limits):
        def objective(policy):
            return (targets - rewards @ (occupancy_of(self.mdp, policy).ravel() @ self.phi)).max()

        return self.minimax(rewards, targets, limits), objective
