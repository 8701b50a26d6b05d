# @package _global_
# Plain RL on the true reward, or on a recovered one (reward=saved).
defaults:
  - override /demos: none
  - override /env: pendulum

algo:
  _target_: torchirl.RL
  temperature: null
  endings: null
  alpha: 1.0
