defaults:
  - half_cheetah_ppo@rl
  - _self_

rl:
  entropy: 0.03  # to go on exploring
