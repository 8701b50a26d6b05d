# Walk to a goal past hazards; one feature a state.
_target_: torchirl.gridworld
layout: lake
size: 10
goal: 0
noise: 0.0
discount: 0.99
expert:
  noise: null
test:
  noise: null
