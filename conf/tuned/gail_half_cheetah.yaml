# @package _global_
# Parts are chosen by name, so that demos=file and other learners keep their own settings.
defaults:
  - optional parts@demos: four_from_${demos}
  - optional parts@rl: exploring_half_cheetah_${rl}
  - _self_

algo:
  learning_rate: 0.003
  updates: 12
  penalty: 0.3
