"""The ways in which a call says that something is wrong."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class PropaguleWarning(UserWarning):
    """There is an answer, but the user should know something before relying on it."""


class ConvergenceWarning(PropaguleWarning):
    """An iteration reached its limit before it reached its tolerance."""
