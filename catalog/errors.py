"""The two kinds of failure that a user is told about in plain words."""


class TwodialsError(Exception):
    """An expected failure, not a bug of ours. The message gives the cause and, where possible, the fix."""


class UsageError(TwodialsError):
    """The user asked for something that does not exist or cannot be combined."""
