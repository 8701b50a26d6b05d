# @package _global_
# The part is chosen by name, so that demos=file keeps all its episodes.
defaults:
  - optional parts@demos: four_from_${demos}
