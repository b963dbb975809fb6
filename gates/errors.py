"""The one kind of error that may be shown to a person as it stands."""


class PlainError(Exception):
    """Its message is one sentence that names the cause, and holds no row value and no secret."""
