# SAC held close to the demonstrations: the surest, in the fewest steps.
_target_: torchirl.AnchoredSAC
steps: 100000
envs: 8
rollout: 16
minibatch: 256
learning_rate: 0.001
discount: null  # null: a tabular model's own, or else 0.97
hidden: [128, 128]
activation: relu
network: null
distribution: null
max_grad_norm: null
updates: 32
actor_interval: 2
actor_rate: 0.3
target_rate: 0.02
temperature: 0.05
entropy_scale: 0.5
reward_scale: 0.3
layer_norm: true
expert_share: 0.25
cloning: 1.0
cloning_steps: 2000
warm_up: 1000
