# No simulator: the spaces that the demonstrations show, for algo=bc.
_target_: torchirl.recorded
