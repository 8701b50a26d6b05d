# A grid with two kinds of danger and three features.
_target_: torchirl.two_danger
size: 10
noise: 0.0
discount: 0.99
expert:
  noise: null
test:
  noise: null
