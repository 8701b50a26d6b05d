"""A run: its folder, logs, checkpoints and summary."""
