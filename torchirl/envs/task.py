"""A task: the learner's environment, with all that the learner must not see."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from torchirl.core import checks
from torchirl.core.demonstrations import Demonstrations
from torchirl.core.errors import InputError
from torchirl.core.policy import Policy

if TYPE_CHECKING:
    from torchirl.core.env import Env
    from torchirl.core.mdp import TabularMDP

Dynamics = TypeVar("Dynamics")
Overrides = Mapping[str, Any] | None


@dataclass(frozen=True)
class Scores:
    """Returns in the test dynamics, or None where the task cannot tell."""

    policy_return: float | None = None
    expert_return: float | None = None
    random_return: float | None = None
    #: The least difference between two returns that is not noise.
    resolution: float = 0.0
    #: The standard error of `score`, where returns are means of sampled episodes.
    score_error: float | None = None

    @property
    def score(self) -> float | None:
        """0 for a random policy and 1 for the expert; None if those two cannot be told apart."""
        if self.policy_return is None or self.expert_return is None or self.random_return is None:
            return None
        margin = self.expert_return - self.random_return
        if abs(margin) <= self.resolution:
            return None
        return (self.policy_return - self.random_return) / margin


class Task(ABC):
    """Trainers get `env` alone. The true reward and the expert stay here."""

    env: "TabularMDP | Env"

    @abstractmethod
    def demonstrate(self, *, seed: int = 0) -> Demonstrations:
        """Let the expert act in its own dynamics."""

    @abstractmethod
    def evaluate(
        self, policy: Policy, *, seed: int = 0, recorded_return: float | None = None
    ) -> Scores:
        """Score a policy in the test dynamics.

        `recorded_return` is what the demonstrator earned, where a file of demonstrations says so.
        """


def three_dynamics(
    build: Callable[..., Dynamics], learner: Mapping[str, Any], expert: Overrides, test: Overrides
) -> tuple[Dynamics, Dynamics, Dynamics]:
    """The learner's, the expert's and the test's dynamics; the last two follow the first."""
    own = build(**learner)

    def variant(role: str, overrides: Overrides) -> Dynamics:
        if not isinstance(overrides, Mapping | None) or not set(overrides or ()) <= set(learner):
            raise InputError(f"{role} may set only {', '.join(learner)}; got {overrides!r}.")
        changes = {key: value for key, value in (overrides or {}).items() if value is not None}
        if {**learner, **changes} == learner:
            return own
        try:
            return build(**{**learner, **changes})
        except InputError as error:
            raise InputError(f"In the {role} dynamics, {error}") from error

    return own, variant("expert", expert), variant("test", test)


def gymnasium_dynamics(
    build: Callable[[dict[str, Any]], Dynamics],
    kwargs: Overrides,
    expert: Overrides,
    test: Overrides,
) -> tuple[Dynamics, Dynamics, Dynamics]:
    """`three_dynamics` where any keyword may be set, as only Gymnasium knows which there are."""
    shared = checks.mapping("kwargs", kwargs)
    expert, test = checks.mapping("expert", expert), checks.mapping("test", test)

    def build_changed(**changes: Any) -> Dynamics:
        return build(shared | {key: value for key, value in changes.items() if value is not None})

    varied = {key: shared.get(key) for key in (*expert, *test)}
    own, theirs, tested = three_dynamics(build_changed, varied, expert, test)
    return own, theirs, theirs if test == expert else tested
