# @package _global_
# Adversarial imitation in a simulator, with or without the expert's actions.
defaults:
  - override /rl: ppo
  - override /reward: mlp
  - override /env: pendulum

algo:
  _target_: torchirl.GAIL
  alpha: 1.0
  inputs: auto
  learning_rate: 0.01
  updates: 6
  penalty: 0.01
