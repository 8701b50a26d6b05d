# @package _global_
# Adversarial IRL in a simulator: a reward that transfers to other dynamics.
defaults:
  - override /rl: ppo
  - override /reward: mlp
  - override /env: pendulum

algo:
  _target_: torchirl.AIRL
  alpha: 1.0
  inputs: state
  learning_rate: 0.01
  updates: 6
  penalty: 0.01
