"""How an action or a query says no. Each message is one sentence that may be shown as it stands."""

from gates.errors import PlainError


class Refused(PlainError):
    """Understood, and not done."""


class Forbidden(Refused):
    """Refused for who is asking: a role, a token's scope, or being an agent."""


class Invalid(Refused):
    """Refused for a value that was given. `field` names the argument, for a form."""

    def __init__(self, sentence: str, field: str = "") -> None:
        super().__init__(sentence)
        self.field = field


class NotFound(PlainError):
    """It does not exist, or who is asking may not know that it does."""
