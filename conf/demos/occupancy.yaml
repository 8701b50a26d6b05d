# The exact occupancy of a tabular environment's expert.
_target_: torchirl.experiment.demo_sources.from_occupancy
actions: true
