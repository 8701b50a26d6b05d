"""Errors whose message is meant for the user; the commands print them without a traceback."""


class TorchIRLError(Exception):
    """Base of every error that torchirl raises on purpose."""


class InputError(TorchIRLError, ValueError):
    """A file, model or setting cannot be used. The message names it and the remedy."""


class TrainingError(TorchIRLError, RuntimeError):
    """A computation failed on input that looked valid."""
