# The algorithm's own choice of learner, if it needs one.
