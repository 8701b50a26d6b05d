# @package _global_
# Rust's bus engines (1987, Table IX), from tables=FOLDER as scripts/prepare_rust.py writes it.
defaults:
  - override /demos: file
  - override /reward: linear
  - override /env: tables
  - override /algo: mce

tables: ???
env:
  transitions: ${tables}/transitions.csv
  features: ${tables}/features.csv
  discount: 0.9999
demos:
  path: ${tables}/decisions.csv
  columns:
    episode: bus

hydra:
  mode: MULTIRUN
