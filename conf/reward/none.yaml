# The algorithm's own choice of reward, if it has one.
