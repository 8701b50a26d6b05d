defaults:
  - half_cheetah_ppo@rl
  - _self_

algo:
  inputs: state_action
  learning_rate: 0.003
  updates: 12
  penalty: 0.03
