# A later entry may choose defaults for an earlier one, and the command line beats them all.
defaults:
  - _self_
  - demos: expert
  - reward: none
  - rl: none
  - env: objectworld
  - algo: robust_mce
  - optional tuned: ${algo}_${env}
  - override hydra/job_logging: none

seed: 0
device: cpu
checkpoint_seconds: 30
start: null  # a run whose policy to begin from
trust: false  # whether a saved policy or reward may import the user code that it names
resume: null  # a stopped run to go on with

hydra:
  output_subdir: null
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}_${hydra.runtime.choices.algo}
  sweep:
    dir: sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
