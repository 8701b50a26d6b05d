# What --help prints.
app_name: torchirl.train
template: |
  Train:   python -m torchirl.train algo=gail env=cartpole seed=1
  Sweep:   python -m torchirl.train -m algo.alpha=1,0.9 seed=0,1,2
  Resume:  python -m torchirl.train resume=RUN

  ${choices:}

  The settings for the choices given, each of which KEY=VALUE changes:

  $CONFIG
  --hydra-help lists Hydra's own flags, launchers and sweepers.
