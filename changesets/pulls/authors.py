"""Whose a pull request is."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Q

from changesets.models import Environment, HostLogin, PullRequest

UNKNOWN = "Not checked: no Redline account has this author's login. An admin can set it with rl admin user set."
NO_ROLE = "Not checked: the author's Redline account is not active, or has no role here. An admin can change that."


@dataclass(frozen=True)
class Author:
    # None unless it may propose.
    account: User | None
    why_not: str = ""


def authors_of(environment: Environment, pulls: Iterable[PullRequest]) -> dict[str, Author]:
    """By login, in a fixed number of queries."""
    logins = {pull.login for pull in pulls}
    known = {each.login: each.user for each in HostLogin.objects.filter(login__in=logins - {""}).select_related("user")}
    roles = environment.memberships.all()
    has_role = Q(is_superuser=True) | Q(memberships__in=roles) | Q(groups__memberships__in=roles)
    able = set(User.objects.filter(has_role, is_active=True, host_login__login__in=known).values_list("pk", flat=True))
    found = {login: Author(user) if user.pk in able else Author(None, NO_ROLE) for login, user in known.items()}
    return {login: found.get(login, Author(None, UNKNOWN)) for login in logins}


def is_disowned(pull: PullRequest, author: Author) -> bool:
    """Whether its change set was made for an account that is no longer its author, or may no longer propose."""
    return pull.proposed and pull.change_set is not None and author.account != pull.change_set.author
