"""Torch's usual idioms work on our modules, with and without the compiled kernel."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn.utils import parametrizations

import torchirl as ti
from tests.toys import Network, Scaled, short_ppo, short_sac
from torchirl.models._kernel import add_product
from torchirl.models.adam import Adam
from torchirl.models.perceptron import using_kernel
from torchirl.models.state import restore, state_of

TASK = ti.pendulum()


@pytest.fixture(params=[True, False], ids=["kernel", "plain"])
def kernel(request, monkeypatch):
    monkeypatch.setattr("torchirl.models.perceptron.KERNEL_PAYS", request.param)
    with using_kernel():
        yield request.param


@pytest.fixture(scope="module")
def demos():
    return TASK.demonstrate(episodes=1)


@pytest.fixture(scope="module")
def trained(demos):
    return ti.AIRL(TASK.env, demos, rl=short_ppo()).train()


def normal(rng, *shape):
    return torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))


def written_out(network, rows):
    """In float64, layer by layer. Returns the outputs and the parameters behind them."""
    parameters = [part.detach().double().requires_grad_() for part in network.parameters()]
    rows, activate = rows.double(), getattr(torch, network.activation)
    for depth in range(0, len(parameters), 2):
        rows = (activate(rows) if depth else rows) @ parameters[depth] + parameters[depth + 1]
    return rows, parameters


@pytest.mark.parametrize(("left_order", "right_order"), ["CC", "CF", "FC"])
def test_the_kernels_products_of_every_shape(left_order, right_order):
    rng = np.random.default_rng(0)
    for rows, depth, columns in rng.choice([0, 1, 2, 7, 8, 9, 16, 31, 32, 33, 100], (200, 3)):
        left = np.asarray(normal(rng, rows, depth), order=left_order)
        right = np.asarray(normal(rng, depth, columns), order=right_order)
        out = np.ones((rows, columns), np.float32)
        add_product(out, left, right)
        assert_allclose(out, 1 + left.astype(float) @ right, atol=1e-4)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("seed", range(6))
def test_first_and_second_derivatives_in_a_loss_of_mixed_terms(kernel, seed, activation):
    rng = np.random.default_rng(seed)
    widths = [*rng.integers(1, 70, rng.integers(1, 5)), 1 + seed % 3]
    network = ti.Perceptron(widths, rng, activation, sharp=True)
    rows = normal(rng, rng.integers(1, 200), widths[0])
    outputs, (expected, exact) = network(rows), written_out(network, rows)
    assert ("CompiledLayers" in outputs.grad_fn.name()) == kernel
    assert_allclose(outputs.detach(), expected.detach(), atol=1e-4)
    for values, parameters in ((outputs, list(network.parameters())), (expected, exact)):
        fit = values.sin().mean()
        (first, *_) = torch.autograd.grad(fit, parameters, create_graph=True)
        (fit + first.square().sum() + 0.1 * parameters[0].square().sum()).backward()
    for ours, theirs in zip(network.parameters(), exact, strict=True):
        assert_allclose(ours.grad, theirs.grad, atol=1e-4 * (1 + float(theirs.grad.abs().max())))


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_nan_is_not_hidden(kernel, activation):
    network = ti.Perceptron([2, 5, 1], np.random.default_rng(0), activation)
    assert network(torch.tensor([[1, np.nan], [1, 1]])).isnan().ravel().tolist() == [True, False]


@pytest.mark.parametrize("optimiser", [torch.optim.Adam, torch.optim.RMSprop, torch.optim.SGD])
def test_any_optimiser_trains_a_policy_and_a_reward(kernel, trained, demos, optimiser):
    policy, reward = copy.deepcopy((trained.policy, trained.reward))
    seen = torch.from_numpy(demos.observations)
    losses = {
        policy: lambda: -policy.log_prob(seen, torch.from_numpy(demos.actions)).mean(),
        reward: lambda: (reward(seen) - 3).square().mean(),
    }
    for module, loss in losses.items():
        before, steps = loss().item(), optimiser(module.parameters(), lr=3e-3)
        for _ in range(10):
            module.zero_grad()
            loss().backward()
            steps.step()
        assert loss().item() < before - 0.01


def test_policies_and_rewards_are_differentiable_in_their_inputs(kernel, trained, demos):
    seen = torch.tensor(demos.observations[:5], requires_grad=True)
    for module in (trained.policy, trained.reward):
        assert torch.autograd.grad(module(seen).sum(), seen)[0].any()
    assert_allclose(
        trained.reward(demos.observations[:5]), trained.reward(seen).detach(), atol=1e-5
    )


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_hooks_fire_in_training(kernel, demos, learner):
    trainer, fired = ti.GAIL(TASK.env, demos, rl=learner()), set()
    for name, module in {"policy": trainer.policy, "reward": trainer.reward_model}.items():
        module.network.register_forward_hook(lambda *_, name=name: fired.add(f"{name} forward"))
        module.network.weight_1.register_hook(lambda _, name=name: fired.add(f"{name} backward"))
    trainer.step()
    assert len(fired) == 4


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_a_copy_of_a_trainer_goes_on_alike_and_apart(kernel, demos, learner):
    trainer = ti.GAIL(TASK.env, demos, rl=learner())
    trainer.step()
    twin = copy.deepcopy(trainer)
    twin.policy.zero_grad()
    first, second = (each.train().policy.act(demos.observations) for each in (trainer, twin))
    np.testing.assert_array_equal(first, second)


def test_our_adam_follows_torchs_own_with_clipping():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Linear(3, 2), torch.randn(8, 3)
    theirs = copy.deepcopy(ours)
    light, reference = Adam(ours.parameters(), 5.0), torch.optim.Adam(theirs.parameters(), 0.05)
    for _ in range(20):
        for module in (ours, theirs):
            module.zero_grad()
            module(inputs).square().sum().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5.0)
        light.step(0.05)
        reference.step()
    assert_allclose(ours.weight.detach(), theirs.weight.detach(), atol=1e-5)


def test_a_state_is_left_alone_by_later_training_and_restores_it():
    module, rng = torch.nn.Linear(2, 1), np.random.default_rng(0)
    parts = {"module": module, "adam": torch.optim.Adam(module.parameters()), "rng": rng}

    def step():
        module.zero_grad()
        module(normal(rng, 4, 2)).square().sum().backward()
        parts["adam"].step()
        return module.weight.tolist()

    step()
    saved, expected = state_of(parts), step()
    for _ in range(2):
        restore(parts, saved)
        assert step() == expected


@pytest.mark.parametrize("learner", [short_ppo, short_sac])
def test_layers_can_be_frozen_and_thawed_in_training(kernel, demos, learner):
    trainer = ti.GAIL(TASK.env, demos, rl=learner())
    layers = trainer.policy.network.weight_1, trainer.reward_model.network.weight_1
    for is_free in (True, False, True):
        before = [layer.requires_grad_(is_free).detach().clone() for layer in layers]
        trainer.step()
        assert list(map(torch.equal, layers, before)) == [not is_free] * 2


def test_thawing_a_layer_that_the_optimiser_never_had_is_refused(demos):
    def network(inputs, outputs):
        return Network(inputs, outputs).requires_grad_(False)

    trainer = ti.BC(TASK.env, demos, network=network)
    trainer.policy.requires_grad_(True)
    with pytest.raises(ti.InputError, match="after the trainer is built"):
        trainer.step()


@dataclass(eq=False, repr=False)
class Regression(ti.DeepTrainer):
    """It takes all its random numbers from torch."""

    optimiser: type = torch.optim.AdamW

    def setup(self):
        self.network = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(3, 1))
        self.steps = self.optimiser(self.network.parameters(), lr=0.1)
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.steps, [1, 3], gamma=0.5)

    def advance(self):
        outputs = self.network[0](torch.randn(8, 3))

        def loss():
            self.steps.zero_grad()
            (value := (self.network[1](outputs) - outputs[:, :1].sin()).square().mean()).backward()
            return value

        before = self.steps.step(loss).item()
        self.schedule.step()
        return {"loss": before}

    def outcome(self):
        return {}

    def parts(self):
        return {"network": self.network, "steps": self.steps, "schedule": self.schedule}


@pytest.mark.parametrize("optimiser", [torch.optim.AdamW, torch.optim.LBFGS])
def test_the_seed_rules_torchs_own_randomness_and_a_schedule_resumes(optimiser):
    stream = torch.get_rng_state()
    first, again, resumed, other = (Regression(TASK.env, optimiser, seed=k) for k in (0, 0, 0, 1))
    assert first.step() == again.step() != other.step()
    saved, expected = first.state_dict(), [first.step() for _ in range(4)]
    resumed.load_state_dict(saved)
    assert [resumed.step() for _ in range(4)] == expected
    assert torch.equal(torch.get_rng_state(), stream)


@pytest.mark.parametrize("part", [0, np.zeros(2), [torch.nn.Linear(1, 1)], torch.Generator()])
def test_a_part_that_a_resumed_run_would_lose_is_refused(part):
    class Forgetful(Regression):
        def parts(self):
            return {"lost": part}

    with pytest.raises(ti.InputError, match="'lost' is a"):
        Forgetful(TASK.env)


def test_weights_loaded_into_a_trainers_policy_are_delivered_and_resumed_with_their_scales():
    env, shown = Scaled(bound=np.inf), Scaled(gain=5.0).demonstrations()
    donor = ti.BC(env, Scaled(offset=3.0).demonstrations(), max_iterations=1).train().policy
    trainer, resumed = (ti.GAIL(env, shown, rl=short_ppo()) for _ in range(2))
    trainer.policy.load_state_dict(donor.state_dict())
    trainer.step()
    resumed.load_state_dict(trainer.state_dict())
    seen = shown.observations
    for each in (trainer, resumed):
        assert_allclose(each.result().policy.act(seen), trainer.policy.act(seen), atol=1e-5)


@pytest.mark.parametrize("norm", [parametrizations.spectral_norm, torch.nn.utils.spectral_norm])
def test_a_discriminators_spectral_norm_holds_as_it_learns(demos, norm):
    def network(inputs, outputs):
        first, activation, last = Network(inputs, outputs)
        return torch.nn.Sequential(norm(first), activation, norm(last))

    trainer = ti.GAIL(TASK.env, demos, reward=ti.MLP(network=network), rl=short_ppo(6))
    trainer.train()
    for layer in trainer.reward_model.network[::2]:
        assert torch.linalg.matrix_norm(layer.weight, 2).item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("layer", [lambda: torch.nn.Dropout(0.5), lambda: torch.nn.BatchNorm1d(16)])
@pytest.mark.parametrize("method", ["bc", "gail"])
def test_dropout_and_batch_norm_act_in_a_fit_alone_and_resume(demos, layer, method):
    def build(middle):
        def network(inputs, outputs):
            first, *rest = Network(inputs, outputs)
            return torch.nn.Sequential(first, middle(), *rest)

        if method == "bc":
            return ti.BC(TASK.env, demos, network=network, max_iterations=2)
        return ti.GAIL(TASK.env, demos, reward=ti.MLP(network=network), rl=short_ppo(2))

    trainer, resumed, plain = build(layer), build(layer), build(torch.nn.Identity)
    loss = "loss" if method == "bc" else "reward_loss"
    assert trainer.step()[loss] != pytest.approx(plain.step()[loss], rel=1e-3)
    resumed.load_state_dict(trainer.state_dict())
    first, second = (each.train() for each in (trainer, resumed))
    np.testing.assert_array_equal(*(x.policy.act(demos.observations) for x in (first, second)))


def test_a_hook_that_a_subclass_of_mce_could_not_use_is_refused(demos):
    class Hinge(ti.MCE):
        def discriminator_loss(self, expert_logits, policy_logits):
            return (1 - expert_logits + policy_logits).relu().mean()

    class Logging(ti.MCE):
        def advance(self):
            self.log(mine=1)
            return super().advance()

    with pytest.raises(ti.InputError, match=r"Hinge.discriminator_loss .*SampledMCE instead"):
        Hinge(TASK.env, demos, rl=short_ppo())
    assert Logging(TASK.env, demos, rl=short_ppo()).step()["mine"] == 1


def test_sac_refuses_samples_that_carry_no_gradient(demos):
    class Detached(ti.Gaussian):
        def sample(self, outputs, rng):
            return torch.distributions.Normal(outputs, self.log_std.exp()).sample()

    with pytest.raises(ti.InputError, match="rsample"):
        ti.GAIL(TASK.env, demos, rl=short_sac(distribution=Detached)).step()


def test_a_perceptron_refuses_an_activation_that_it_lacks():
    with pytest.raises(ti.InputError, match="activation"):
        ti.Perceptron([2, 3, 1], np.random.default_rng(0), "gelu")


def test_in_double_precision_a_policy_and_a_reward_pass_gradcheck(trained, demos):
    policy, reward = (copy.deepcopy(x).double() for x in (trained.policy, trained.reward))
    seen = torch.tensor(demos.observations[:2], dtype=torch.float64, requires_grad=True)
    actions = torch.full((2, 1), 0.3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(policy.log_prob, (seen, actions))
    assert torch.autograd.gradcheck(reward, seen)
    drawn = (x.act(demos.observations, np.random.default_rng(0)) for x in (policy, trained.policy))
    assert_allclose(*drawn, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
@pytest.mark.parametrize("norm", [parametrizations.weight_norm, torch.nn.utils.weight_norm])
def test_weight_norm_works_in_every_network(demos, norm):
    def network(inputs, outputs):
        return norm(torch.nn.Linear(inputs, outputs))

    reward, learner = ti.MLP(network=network), short_sac(network=network)
    trainer = ti.GAIL(TASK.env, demos, reward=reward, rl=learner)
    before = trainer.policy.act(demos.observations)
    assert not np.allclose(trainer.train().policy.act(demos.observations), before)
