# The reward that an earlier run recovered, at reward.run; for algo=rl.
_target_: torchirl.load_reward
run: null
