# @package _global_
# Relative-entropy IRL against an opponent, for an expert under other dynamics.
defaults:
  - override /env: gaussian_grid

algo:
  _target_: torchirl.RobustREIRL
  alpha: 0.9
  features: null
  inputs: state
  slack: 0.0
