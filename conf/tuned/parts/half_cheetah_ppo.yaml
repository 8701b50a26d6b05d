# Nothing falls, so short traces suffice, and each batch bears many epochs.
steps: 1000000
envs: 32
rollout: 64
minibatch: 256
learning_rate: 0.0015
epochs: 10
trace_decay: 0.7
clip: 0.3
