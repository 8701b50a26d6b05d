# Swing a rod upright: Gymnasium's Pendulum-v1, batched.
_target_: torchirl.envs.simulated.builders.pendulum
mass: 1.0
length: 1.0
gravity: 10.0
time_limit: 200
test_episodes: 200
# null follows the learner's value above.
expert: &follow
  mass: null
  length: null
  gravity: null
test: *follow
