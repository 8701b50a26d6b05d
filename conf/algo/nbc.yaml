# @package _global_
# Naive cloning: the demonstrated action where there is one, and a random one elsewhere.
defaults:
  - override /env: color_grid

algo:
  _target_: torchirl.NBC
