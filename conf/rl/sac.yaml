# Soft actor-critic, small and plain.
_target_: torchirl.SAC
steps: 20000
envs: 16
rollout: 4
minibatch: 128
learning_rate: 0.003
discount: null  # null: a tabular model's own, or else 0.97
hidden: [64, 64]
activation: tanh
network: null
distribution: null
max_grad_norm: null
updates: 32
actor_interval: 1
actor_rate: 1.0
target_rate: 0.03
temperature: 0.1
entropy_scale: 1.0
reward_scale: 1.0
layer_norm: false
expert_share: 0.0
cloning: 0.0
cloning_steps: 0
warm_up: 0
