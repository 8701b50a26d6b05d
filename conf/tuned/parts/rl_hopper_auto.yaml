defaults:
  - hopper_ppo@rl
  - _self_

# With no expert to follow, the gait takes longer to find.
rl:
  steps: 1000000
  learning_rate: 0.001
  discount: 0.995
  epochs: 8
