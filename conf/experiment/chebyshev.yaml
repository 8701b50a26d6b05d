# @package _global_
# ROIL's policy as the Chebyshev centre of the consistent experts, with two features.
defaults:
  - override /env: random_mdp
  - override /algo: roil

seed: 4
env:
  size: 8
  features: 2
  discount: 0.9
demos:
  samples: 8

hydra:
  mode: MULTIRUN
