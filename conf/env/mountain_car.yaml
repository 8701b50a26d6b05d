# Rock a car out of a valley: Gymnasium's MountainCar-v0, batched.
_target_: torchirl.envs.simulated.builders.mountain_car
force: 0.001
gravity: 0.0025
time_limit: 200
test_episodes: 200
# null follows the learner's value above.
expert: &follow
  force: null
  gravity: null
test: *follow
