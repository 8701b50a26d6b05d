defaults:
  - half_cheetah_ppo@_here_
  - _self_

# With no expert to follow, the player needs a bonus to go on exploring.
entropy: 0.03
