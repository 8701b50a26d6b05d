# @package _global_
# Robust MCE with a linear reward: return against the expert's noise, for each α.
defaults:
  - override /demos: occupancy
  - override /reward: linear
  - override /env: two_danger
  - override /algo: robust_mce

algo:
  optimizer: adam  # the authors' 200 steps
pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.alpha: 1,0.95,0.9,0.85,0.8
      env.expert.noise: 0,0.05,0.1,0.15,0.2
