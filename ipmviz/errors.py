"""The one error that users see."""

import errno


class InputError(ValueError):
    """Bad input. The message is one sentence that gives the cause and the remedy."""


def explain(error: InputError | OSError | MemoryError) -> str:
    """One sentence for a failure that the user can fix."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory; close other programs or use a larger machine."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk or your quota is full; free some space and try again."
    subject = f"Cannot use {error.filename}" if error.filename else "A file operation failed"
    return f"{subject} ({error.strerror or error}); check the path and its permissions."


RECOVERABLE = (InputError, OSError, MemoryError)
