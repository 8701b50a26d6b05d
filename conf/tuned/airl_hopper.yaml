# @package _global_
# Parts are chosen by name, so that demos=file and a learner which is asked for keep their own.
defaults:
  - optional parts@demos: four_from_${demos}
  - optional parts@_global_: airl_hopper_${rl}
