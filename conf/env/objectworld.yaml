# A grid whose reward is not linear in its features, with a noisy expert.
_target_: torchirl.objectworld
size: 10
noise: 0.0
discount: 0.9
expert:
  noise: 0.2
test:
  noise: null
