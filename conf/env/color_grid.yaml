# A slippery grid of random colours, each with a random reward.
_target_: torchirl.color_grid
size: 40
colors: 4
noise: 0.8
discount: 0.8
expert:
  noise: null
test:
  noise: null
