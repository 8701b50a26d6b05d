# Your own model, from tables or estimated from the demonstrations.
_target_: torchirl.envs.tabular.tables.tables
transitions: null
features: null
initial: null
rewards: null
discount: null  # null: that of a saved reward's fit, or else 0.99
expert:
  transitions: null
test:
  transitions: null
