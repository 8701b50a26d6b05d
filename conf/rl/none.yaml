# No learner, for the methods that plan exactly.
