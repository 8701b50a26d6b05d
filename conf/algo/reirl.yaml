# @package _global_
# Relative-entropy IRL in a simulator: a linear reward, from states alone.
defaults:
  - override /env: gaussian_grid

algo:
  _target_: torchirl.REIRL
  alpha: 1.0
  features: null
  inputs: state
  slack: 0.0
