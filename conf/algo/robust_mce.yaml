# @package _global_
# MCE-IRL against an opponent, for an expert who acted under other dynamics.
defaults:
  - override /reward: mlp
  - override /env: objectworld

algo:
  _target_: torchirl.RobustMCE
  alpha: auto
  objective: occupancy
  opponent_temperature: 0.0
  prior: null
  optimizer: auto
  learning_rate: null
  max_iterations: null
  cluster: false
  # On a simulator.
  inputs: null
  updates: null
  minibatch: null
  penalty: null
