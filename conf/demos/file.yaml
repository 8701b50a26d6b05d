# Your own demonstrations, at demos.path: a file, a folder, a pattern or a list.
_target_: torchirl.experiment.demo_sources.from_file
path: null
episodes: null
actions: true
subsample: 1
holdout: 0.0
# For arrays: steps, episodes or time_major. By default the arrays must show which.
layout: null
columns:
  episode: null
  state: null
  action: null
  time: null
  next_state: null
  terminated: null
  truncated: null
  done: null
  not_done: null
  start: null
  final: null
  length: null
  valid: null
  padding: null
  reward: null
  ignore: null
