# @package _global_
# GAIL solved exactly on a model: the occupancy nearest in Jensen-Shannon divergence.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.TabularGAIL
  entropy: 0.0
  tolerance: 1.0e-6
  max_iterations: 200
  max_work: 1.0e+11
