# @package _global_
# ROIL over random rewards under which on-policy demonstrations do well.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.ROILP
  candidates: 500
  keep: 0.1
  slack: null
  solver: auto
  tolerance: 1.0e-7
  max_iterations: null
