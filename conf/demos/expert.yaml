# Episodes of the environment's own expert. null takes the environment's default.
_target_: torchirl.experiment.demo_sources.from_expert
episodes: null
horizon: null
samples: null
off_policy: null
actions: true
subsample: 1
holdout: 0.0
