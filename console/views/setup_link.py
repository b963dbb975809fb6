"""The link that makes the first admin. Only who can read the server's output has it, and it works once."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import salted_hmac


def setup_token() -> str | None:
    """None once any account exists."""
    if User.objects.exists():
        return None
    return salted_hmac("console.views.setup_link", "first admin", algorithm="sha256").hexdigest()[:32]


def setup_path() -> str | None:
    token = setup_token()
    return reverse("setup", args=[token]) if token else None
