# @package _global_
# The part is chosen by name, so that a learner which is asked for keeps its own settings.
defaults:
  - optional parts@_global_: rl_hopper_${rl}
