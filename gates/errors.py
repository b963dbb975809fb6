"""What may be said of an error."""

import traceback


class PlainError(Exception):
    """Its message is one sentence that names the cause, and holds no row value and no secret."""


def class_and_place(error: BaseException) -> str:
    """Any other exception's text can hold a value, so this is all of it that is ever logged."""
    frames = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(error.__traceback__)]
    return f"{type(error).__name__} at {' < '.join(frames[:-9:-1])}"
