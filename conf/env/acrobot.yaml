# Swing two links above a bar: Gymnasium's Acrobot-v1, batched.
_target_: torchirl.envs.simulated.builders.acrobot
upper_mass: 1.0
lower_mass: 1.0
torque: 1.0
time_limit: 500
test_episodes: 200
# null follows the learner's value above.
expert: &follow
  upper_mass: null
  lower_mass: null
  torque: null
test: *follow
