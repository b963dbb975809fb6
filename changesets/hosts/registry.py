"""The kinds of git host, and the settings that each takes."""

import re
from urllib.parse import urlsplit

from changesets.addresses import url_fault
from changesets.errors import Invalid
from changesets.hosts.api import SECONDS
from changesets.hosts.gitea import Forgejo, Gitea
from changesets.hosts.github import GitHub
from changesets.hosts.gitlab import GitLab
from changesets.hosts.interface import Host
from changesets.hosts.rest import RestHost

KINDS: dict[str, type[RestHost]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea, "forgejo": Forgejo}

_NAME = re.compile(r"(?!\.+$)[A-Za-z0-9_.+-]+")


def connect(kind: str, url: str, project: str, token: str, seconds: float = SECONDS) -> Host:
    """Calls nothing yet. `seconds` bounds each request."""
    return _client(kind)(checked_url(kind, url), checked_project(kind, project), checked_token(token), seconds)


def checked_url(kind: str, url: str) -> str:
    """The address of the host's pages, with no slash at its end."""
    client = _client(kind)
    url = url.strip() or client.public_url
    if not url.startswith(("https://", "http://")) or len(url) > 500:
        raise Invalid(f"Give {client.label}'s address, such as https://git.example.com.", "url")
    if fault := url_fault(url):
        raise Invalid(f"That is not a usable URL. {fault}", "url")
    parts = urlsplit(url)
    if "@" in url or "?" in url or "#" in url:
        raise Invalid("A host's address has no login, query or fragment. The token is given apart.", "url")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix(client.api_path)}"


def checked_project(kind: str, project: str) -> str:
    client, project = _client(kind), project.strip().strip("/").removesuffix(".git")
    names = project.split("/")
    fits = len(names) == 2 or (len(names) > 2 and client.nests_projects)
    if not fits or len(project) > 255 or not all(map(_NAME.fullmatch, names)):
        form = "GROUP/NAME or GROUP/SUBGROUP/NAME" if client.nests_projects else "OWNER/NAME"
        raise Invalid(f"A project on {client.label} is named {form}, as in the address of its page.", "project")
    return project


def checked_token(token: str) -> str:
    token = token.strip()
    if not re.fullmatch(r"[!-~]{8,2000}", token):
        raise Invalid("That is no token: one has 8 to 2,000 ASCII characters, and no space or line break.", "token")
    return token


def _client(kind: str) -> type[RestHost]:
    if kind not in KINDS:
        raise Invalid(f"A host's kind is one of {', '.join(KINDS)}.", "kind")
    return KINDS[kind]
