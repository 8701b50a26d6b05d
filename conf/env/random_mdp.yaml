# Random successors and random features.
_target_: torchirl.random_mdp
size: 200
actions: 4
successors: 3
features: 8
noise: 0.0
discount: 0.95
expert_temperature: 1.0
expert:
  noise: null
test:
  noise: null
