# @package _global_
# The part is chosen by name, so that other learners keep their own settings.
defaults:
  - optional parts@rl: exploring_half_cheetah_${rl}
