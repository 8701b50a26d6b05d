# Soft actor-critic: the quickest in environment steps.
_target_: torchirl.SAC
steps: 20000
envs: 16
rollout: 4
minibatch: 128
learning_rate: 0.003
discount: 0.97
hidden: [64, 64]
network: null
updates: 32
target_rate: 0.03
