# @package _global_
# The part is chosen by name, so that other learners keep their own settings.
defaults:
  - optional parts@rl: rl_hopper_${rl}
