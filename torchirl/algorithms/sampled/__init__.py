"""What the methods for simulators share."""
