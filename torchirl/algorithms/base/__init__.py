"""What several trainers share. The base classes and their hooks are public."""
