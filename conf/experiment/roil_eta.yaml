# @package _global_
# ROIL's trust in on-policy samples: score and robust regret against η.
defaults:
  - override /env: color_grid
  - override /algo: roil

pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.eta: 1,1.5,2,3,5,10
      demos.samples: 100,1000,10000
      seed: range(5)  # each draws a world, too
