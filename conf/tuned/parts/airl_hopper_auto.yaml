defaults:
  - hopper_ppo@rl
  - _self_

algo:
  inputs: state_action
  learning_rate: 0.003
  penalty: 0.1
