"""The two ways in which the engine stops early."""


class InputError(ValueError):
    """Input that cannot be used. The message says what, where, and what to do."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
