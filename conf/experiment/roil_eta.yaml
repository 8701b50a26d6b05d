# @package _global_
# ROIL's trust in on-policy samples: return and robust regret against η.
defaults:
  - override /env: color_grid
  - override /algo: roil

pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.eta: 1,1.5,3,10,100,1000
      demos.samples: 100,1000,10000
      seed: range(5)
