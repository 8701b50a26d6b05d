# No simulator: the spaces that the demonstrations show, for algo=bc.
_target_: torchirl.recorded
# choices or controls. By default the demonstrations must show which.
actions: null
