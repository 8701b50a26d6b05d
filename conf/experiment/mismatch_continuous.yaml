# @package _global_
# Robust RE-IRL with continuous states: return against the expert's noise, for each α.
defaults:
  - override /env: gaussian_grid
  - override /algo: robust_reirl

demos:
  actions: false
pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.alpha: 1,0.95,0.85
      env.expert.noise: 0,0.1,0.2
      seed: range(5)
