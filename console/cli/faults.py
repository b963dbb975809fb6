"""What `rl` says of an exception."""

import os
import sys

from gates.errors import PlainError


def sentence_for(error: Exception) -> str:
    if isinstance(error, PlainError):
        return str(error)
    if os.environ.get("RL_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    # An unforeseen exception's text may hold a value or a secret.
    cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
    return f"Stopped by an unexpected fault ({cause}). Set RL_DEBUG=1 to see where."
