"""The demo's accounts, environment and change sets, made by the same actions as anyone's. No result is seeded."""

import json
import secrets
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from changesets.access.actor import OPERATOR, Actor
from changesets.access.rights import FOR_PEOPLE
from changesets.actions import environments, people, proposing, tokens
from changesets.models import Environment, Role, TokenScope
from console.demo.repository import BRANCH, Shop
from console.demo.scenarios import GRANTS, SCENARIOS
from console.home import write_private
from gates.errors import PlainError

ENVIRONMENT = "prod"
_FOLDER = "demo-shop"
_ROLES = {"author": Role.AUTHOR, "reviewer": Role.REVIEWER, "admin": Role.ADMIN, "agent": Role.AUTHOR}


def seed(home: Path, with_postgres: bool) -> dict[str, Any]:
    """The sign-ins and the change sets. A home that has them already is left as it is."""
    shop, record = Shop(home / _FOLDER), home / "demo-accounts.json"
    if User.objects.exists():
        if not record.exists():
            raise PlainError("This home or database belongs to a server that is no demo. Pick another with --home.")
        shop.write_plane_file(with_postgres)
        _follow_move(shop)
        return dict(json.loads(record.read_text())["demo"]) | {"repository": str(shop.repository)}
    shop.build()
    shop.write_plane_file(with_postgres)
    # A start that is cut short leaves no account, so the next one seeds anew.
    with transaction.atomic():
        demo = {"users": _accounts(shop), "change_sets": _change_sets()}
        write_private(record, json.dumps({"version": 1, "demo": demo}))
    return demo | {"repository": str(shop.repository)}


def _follow_move(shop: Shop) -> None:
    """A home that was moved or copied must not go on pushing to the repository in the old one."""
    own = Environment.objects.filter(name=ENVIRONMENT, repository_url__endswith=f"/{_FOLDER}/{shop.repository.name}")
    if own.exclude(repository_url=str(shop.repository)).exists():
        repository, plane_file = str(shop.repository), str(shop.plane_file)
        environments.update_environment(OPERATOR, ENVIRONMENT, repository_url=repository, plane_file=plane_file)


def _accounts(shop: Shop) -> dict[str, dict[str, str]]:
    passwords = {name: secrets.token_urlsafe(12) for name in _ROLES}
    people.create_first_admin("admin", passwords["admin"], "admin@example.com")
    environments.add_environment(OPERATOR, ENVIRONMENT, str(shop.repository), BRANCH, str(shop.plane_file))
    accounts = {}
    for name, role in _ROLES.items():
        is_agent = name == "agent"
        if name != "admin":
            group = people.add_group(OPERATOR, f"{name}s").name
            password = None if is_agent else passwords[name]
            people.add_user(OPERATOR, name, password=password, is_agent=is_agent, groups=[group])
            environments.set_role(OPERATOR, ENVIRONMENT, role, group=group)
        for pattern in GRANTS[name]:
            environments.add_grant(OPERATOR, ENVIRONMENT, f"{name}s", pattern)
        scopes = [scope for scope in TokenScope if not (is_agent and scope in FOR_PEOPLE)]
        accounts[name] = {"password": passwords[name], "token": tokens.issue_token(OPERATOR, name, "demo", scopes)[1]}
    return accounts


def _change_sets() -> dict[str, str]:
    made = {}
    # The list shows the latest first.
    for each in reversed(SCENARIOS):
        author = Actor(User.objects.get(username=each.author))
        made[each.name] = proposing.propose(author, ENVIRONMENT, each.branch, each.title, each.description).pk
    return dict(reversed(made.items()))
