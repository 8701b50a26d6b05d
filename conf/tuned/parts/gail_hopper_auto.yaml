defaults:
  - hopper_ppo@rl
  - _self_

algo:
  learning_rate: 0.003
  penalty: 0.1
