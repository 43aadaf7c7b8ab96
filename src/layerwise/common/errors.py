"""The failures that are reported in one line, without a traceback."""


class InputError(ValueError):
    """The user's settings or data cannot be used. The message names the cause and the way out."""


class DivergedError(ArithmeticError):
    """A stage's loss stopped being finite."""
