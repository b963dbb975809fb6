"""Bad settings as Django system checks. Every server command runs them first, and `rl doctor` shows them."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register

from changesets.addresses import url_fault
from console.broker.config import EMBEDDED
from console.environment import is_loopback


@register("redline")
def check_settings(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    if len(settings.SECRET_KEY) < 32:
        hint = "Set RL_SECRET_KEY to 50 or more random characters, or unset it to have one made."
        found.append(Error("The secret key is too short.", hint, id="redline.E001"))
    if settings.RL_OIDC_ISSUER and not find_spec("mozilla_django_oidc"):
        hint = "Install Redline with its extra `oidc`."
        found.append(Error("RL_OIDC_ISSUER is set, and the OIDC library is missing.", hint, id="redline.E002"))
    if settings.RL_OIDC_ISSUER and not (settings.OIDC_RP_CLIENT_ID and settings.OIDC_RP_CLIENT_SECRET):
        hint = "Set RL_OIDC_CLIENT_ID and RL_OIDC_CLIENT_SECRET."
        found.append(Error("RL_OIDC_ISSUER is set, and the client is not.", hint, id="redline.E003"))
    if settings.RL_OIDC_ISSUER and (fault := url_fault(settings.RL_OIDC_ISSUER)):
        found.append(Error("RL_OIDC_ISSUER is not a usable URL.", fault, id="redline.E004"))
    elif settings.RL_OIDC_ISSUER and not _is_private(settings.RL_OIDC_ISSUER):
        found.append(Error("RL_OIDC_ISSUER is not an HTTPS address.", "Start it with https://.", id="redline.E004"))
    if not _is_private(settings.RL_PUBLIC_URL):
        hint = "Put a proxy with TLS in front, and set RL_PUBLIC_URL to its https:// address."
        found.append(Warning("Passwords and tokens cross the network in the clear.", hint, id="redline.W001"))
    if "postgresql" in settings.DATABASES["default"]["ENGINE"] and settings.BROKER_URL.startswith(EMBEDDED):
        hint = "Set BROKER_URL before you run a part on another machine."
        found.append(Warning("The embedded broker reaches only parts that share this home.", hint, id="redline.W002"))
    return found


def _is_private(url: str) -> bool:
    return url.startswith("https://") or (url.startswith("http://") and is_loopback(urlsplit(url).hostname))
