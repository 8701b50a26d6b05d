# Proximal policy optimisation: the quickest in seconds.
_target_: torchirl.PPO
steps: 300000
envs: 64
rollout: 32
minibatch: 512
learning_rate: 0.004
discount: null  # null: a tabular model's own, or else 0.97
hidden: [64, 64]
activation: tanh
network: null
distribution: null
max_grad_norm: 1.0
epochs: 4
trace_decay: 0.9
clip: 0.2
entropy: 0.0
