"""The parts that turn users' simulators into an `Env`."""
