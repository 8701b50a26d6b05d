# @package _global_
# Robust MCE when 1 − α is over-, well or under-estimated: return against α, for each mismatch.
defaults:
  - override /demos: occupancy
  - override /reward: linear
  - override /env: gridworld
  - override /algo: robust_mce

env:
  noise: 0.1
algo:
  optimizer: adam  # the authors' 200 steps
pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo.alpha: 1,0.975,0.95,0.925,0.9,0.85
      env.expert.noise: 0,0.05,0.1,0.15,0.2
