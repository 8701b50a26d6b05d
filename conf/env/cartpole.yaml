# Balance a pole on a cart: Gymnasium's CartPole-v1, batched.
_target_: torchirl.envs.simulated.builders.cartpole
cart_mass: 1.0
pole_mass: 0.1
half_length: 0.5
gravity: 9.8
force: 10.0
time_limit: 500
test_episodes: 200
# null follows the learner's value above.
expert: &follow
  cart_mass: null
  pole_mass: null
  half_length: null
  gravity: null
  force: null
test: *follow
