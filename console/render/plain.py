"""Users' text, made harmless for a terminal or a log."""


def plain(text: str) -> str:
    """Control characters, escape sequences among them, become one visible character each, so columns hold."""
    if text.isprintable():
        return str(text)
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)
