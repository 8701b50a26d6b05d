# @package _global_
# Adversarial IRL in a simulator: a reward that transfers to other dynamics.
defaults:
  - override /reward: mlp
  - override /env: pendulum

algo:
  _target_: torchirl.AIRL
  alpha: 1.0
  inputs: state
  minibatch: 128
  # null takes the value that suits the learner.
  learning_rate: null
  updates: null
  penalty: null
  potential_hidden: null
