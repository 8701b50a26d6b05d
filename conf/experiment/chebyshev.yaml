# @package _global_
# ROIL's policy as the Chebyshev centre of the consistent experts, with two features.
defaults:
  - override /env: random_mdp
  - override /algo: roil

env:
  size: 12
  features: 2
demos:
  samples: 8

hydra:
  mode: MULTIRUN
