# Your own demonstrations, at demos.path.
_target_: torchirl.experiment.demo_sources.from_file
path: null
episodes: null
actions: true
subsample: 1
holdout: 0.0
columns:
  episode: null
  state: null
  action: null
  time: null
  next_state: null
  terminated: null
