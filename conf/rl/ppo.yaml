# Proximal policy optimisation: the quickest in seconds.
_target_: torchirl.PPO
steps: 300000
envs: 64
rollout: 32
minibatch: 512
learning_rate: 0.004
discount: 0.97
hidden: [64, 64]
network: null
epochs: 4
trace_decay: 0.9
clip: 0.2
entropy: 0.0
