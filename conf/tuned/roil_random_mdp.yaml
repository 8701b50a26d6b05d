# @package _global_
# An optimal expert, as in the other tasks of this family.
env:
  expert_temperature: 0.0
