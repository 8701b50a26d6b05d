# One weight for each feature.
_target_: torchirl.Linear
features: null
