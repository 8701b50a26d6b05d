# @package _global_
# Robust MCE with a neural reward: return against the expert's noise, for each α.
defaults:
  - override /demos: occupancy
  - override /reward: mlp
  - override /env: objectworld
  - override /algo: robust_mce

env:
  seed: 0  # one world for all the seeds, so that returns can be compared
pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.alpha: 1,0.95,0.9,0.85
      env.expert.noise: 0,0.05,0.1,0.15,0.2
      seed: range(3)
