# @package _global_
# Maximum causal entropy IRL: a reward from a model and a log, with standard errors.
defaults:
  - override /env: two_danger

algo:
  _target_: torchirl.MCE
  alpha: 1.0
  objective: auto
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
