# @package _global_
# Adversarial imitation in a simulator, with or without the expert's actions.
defaults:
  - override /reward: mlp
  - override /env: pendulum

algo:
  _target_: torchirl.GAIL
  alpha: 1.0
  inputs: auto
  minibatch: 128
  # null takes the value that suits the learner.
  learning_rate: null
  updates: null
  penalty: null
