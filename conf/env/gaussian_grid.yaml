# Cross a continuous square around a costly peak, which noise pulls towards.
_target_: torchirl.envs.simulated.builders.gaussian_grid
noise: 0.0
time_limit: 100
test_episodes: 200
# null follows the learner's value above.
expert: &follow
  noise: null
test: *follow
