# @package _global_
# ROIL and its rivals on the road: score and robust regret against samples, on- and off-policy.
defaults:
  - override /env: driving
  - override /algo: roil

pictures: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      algo: lpal,tabular_gail,nbc,roil,roil_p,roil_c
      demos.off_policy: false,true
      demos.samples: 100,1000,10000
      seed: range(5)  # each draws a world, too
