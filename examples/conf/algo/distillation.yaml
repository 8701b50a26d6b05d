# @package _global_
# Imitation by random expert distillation.
defaults:
  - override /env: pendulum

algo:
  _target_: examples.distillation.Distillation
  updates: 10
