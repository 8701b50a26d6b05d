# Run on two legs: Gymnasium's HalfCheetah-v5, with a trained expert. Needs the mujoco extra.
_target_: torchirl.envs.simulated.mujoco.half_cheetah
kwargs: null  # for gymnasium.make, as in +env.kwargs.reset_noise_scale=0.01
time_limit: 1000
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
