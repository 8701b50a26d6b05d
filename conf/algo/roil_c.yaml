# @package _global_
# ROIL over the rewards that explain the chosen actions; for few or off-policy labels.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.ROILC
  candidates: 64
  keep: 0.5
  slack: null
  solver: auto
  tolerance: 1.0e-7
  max_iterations: null
