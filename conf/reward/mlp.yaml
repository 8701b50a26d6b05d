# A neural network. null takes the widths that suit the algorithm.
_target_: torchirl.MLP
hidden: null
network: null
