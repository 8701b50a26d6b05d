defaults:
  - half_cheetah_ppo@_here_
  - _self_

# AIRL's player earns its entropy already. The others need a bonus, to go on exploring.
entropy: 0.03
