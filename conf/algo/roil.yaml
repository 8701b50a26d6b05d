# @package _global_
# ROIL: the least worst-case regret against any expert who fits the labels.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.ROIL
  eta: null
  slack: null
  solver: auto
  tolerance: 1.0e-7
  max_iterations: null
