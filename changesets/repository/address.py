"""Repository addresses and branch names: which are taken, and how an address is shown."""

import re
from pathlib import Path
from urllib.parse import unquote

from changesets.addresses import is_host, url_fault
from changesets.errors import Invalid

_HOST = r"(?:[A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(rf"(?:https?|ssh|git)://(?:[^/\s-][^/\s]*@)?{_HOST}(?::\d+)?/[^\s?#@]*")
_SCP_LIKE = re.compile(rf"(?:[A-Za-z0-9_][A-Za-z0-9_.-]*@)?({_HOST}):(?!//)[^\s:-][^\s@]*")
_CREDENTIALS = re.compile(r"^(\w+://)([^/]*)@")
# The rules of git-check-ref-format(1), and no leading dash.
_BAD_BRANCH = re.compile(r"^[-/.]|[ ~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$|^(@|HEAD)$")


def checked_address(address: str) -> str:
    """A URL as given, or a folder's absolute path."""
    address = address.strip()
    if address.startswith("file:///"):
        address = unquote(address.removeprefix("file://"))
    if address and address.isprintable() and not address.startswith("-") and len(address) <= 2000:
        if address.startswith(("http://", "https://", "ssh://", "git://")) and (fault := url_fault(address)):
            raise Invalid(f"That is not a usable URL. {fault}", "repository_url")
        if _URL.fullmatch(address) or ((short := _SCP_LIKE.fullmatch(address)) and is_host(short[1])):
            return address
        if address.startswith("/") or ":" not in address:
            return str(Path(address).resolve())
    raise Invalid("A repository is a folder's path, an HTTPS URL or an SSH address.", "repository_url")


def is_local(address: str) -> bool:
    return address.startswith("/")


def without_credentials(address: str) -> str:
    """Over HTTP a user's name alone is often a token, so that goes too."""
    found = _CREDENTIALS.match(address)
    if not found:
        return address
    user = f"{found[2].partition(':')[0]}@" if found[1] == "ssh://" else ""
    return f"{found[1]}{user}{address[found.end() :]}"


def is_branch_name(name: str) -> bool:
    return 0 < len(name) <= 255 and name.isprintable() and not _BAD_BRANCH.search(name)


def checked_branch(name: str) -> str:
    name = name.strip().removeprefix("refs/heads/")
    if not is_branch_name(name):
        raise Invalid("That is not a usable branch name.", "branch")
    return name
