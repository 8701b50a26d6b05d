# Steer a car round a looping road, past obstacles.
_target_: torchirl.driving
size: 40
noise: 0.3
discount: 0.99
expert:
  noise: null
test:
  noise: null
