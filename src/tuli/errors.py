"""The error that users see."""


class TuliError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""
