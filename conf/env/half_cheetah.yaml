# Run on two legs: Gymnasium's HalfCheetah-v5, with a trained expert. Needs the mujoco extra.
_target_: torchirl.envs.simulated.mujoco.half_cheetah
kwargs: null  # for gymnasium.make, as in +env.kwargs.reset_noise_scale=0.01
time_limit: 1000
test_episodes: 20
# Changes to kwargs, as in +env.test.reset_noise_scale=0.05.
expert: null
test: null
