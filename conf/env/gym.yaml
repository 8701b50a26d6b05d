# Any Gymnasium environment, named by env.id. It has no expert, so give it demos=file.
_target_: torchirl.envs.simulated.builders.gym_task
id: null  # such as Hopper-v5, or my_module:MyEnv-v0
kwargs: null  # for gymnasium.make, as in +env.kwargs.g=9.8
time_limit: null  # null: the environment ends its own episodes
test_episodes: 20
# Factors on a MuJoCo model; null leaves it as it is.
mass: null
friction: null
gravity: null
damping: null
gear: null
# null follows the learner's value above. Add changes to kwargs with +, as in +env.test.g=12.
expert: &follow
  mass: null
  friction: null
  gravity: null
  damping: null
  gear: null
test: *follow
