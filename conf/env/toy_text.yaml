# Gymnasium's FrozenLake-v1, CliffWalking-v1 or Taxi-v4, as an exact model.
_target_: torchirl.toy_text
id: FrozenLake-v1
kwargs: null  # for gymnasium.make, as in +env.kwargs.is_slippery=false
discount: 0.99
expert_temperature: 0.0
# Changes to kwargs, as in +env.expert.is_slippery=true.
expert: null
test: null
