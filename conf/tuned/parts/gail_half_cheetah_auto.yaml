defaults:
  - half_cheetah_ppo@rl
  - _self_

rl:
  entropy: 0.03  # to go on exploring
algo:
  learning_rate: 0.003
  updates: 12
  penalty: 0.3
