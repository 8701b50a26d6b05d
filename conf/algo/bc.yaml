# @package _global_
# Behavioural cloning: copy the actions, with no simulator steps.
defaults:
  - override /env: pendulum

algo:
  _target_: torchirl.BC
  hidden: [64, 64]
  network: null
  distribution: null
  learning_rate: 0.003
  minibatch: 256
  max_grad_norm: 10.0
  max_iterations: 1000
