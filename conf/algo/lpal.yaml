# @package _global_
# LPAL: match the feature counts of on-policy demonstrations, by a linear program.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.LPAL
  solver: auto
  tolerance: 1.0e-7
  max_iterations: null
