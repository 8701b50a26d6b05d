# A later entry may choose defaults for an earlier one, and the command line beats them all.
defaults:
  - _self_
  - demos: expert
  - reward: none
  - rl: auto
  - env: objectworld
  - algo: robust_mce
  - experiment: null
  - optional tuned: ${algo}_${env}
  - override hydra/help: choices
  - override hydra/job_logging: none

seed: 0
device: cpu
checkpoint_seconds: 30
pictures: true  # whether to draw overview.png
start: null  # a run whose policy to begin from
trust: false  # whether a stored run, policy or reward may import the user code that it names
resume: null  # a run to go on with, or to extend

hydra:
  output_subdir: null
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}_${hydra.runtime.choices.algo}
  sweep:
    dir: sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${job_name:${hydra.job.override_dirname}}
  hydra_logging:
    loggers:
      matplotlib:
        level: ERROR  # It would announce its font cache.
  callbacks:
    sweep:
      _target_: torchirl.experiment.sweeps.Sweep
