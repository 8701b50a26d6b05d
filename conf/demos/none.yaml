# No demonstrations, for algo=rl.
