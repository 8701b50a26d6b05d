# A fall comes long after the misstep, so credit must reach far back.
steps: 500000
envs: 32
rollout: 64
minibatch: 256
learning_rate: 0.0015
discount: 0.99
epochs: 5
trace_decay: 0.95
