"""`python -m tests.support.seed REPOSITORY PLANE_FILE PASSWORD` fills a new server, and prints its tokens."""

import json
import sys

from console.server.startup import start_django


def seed(repository, plane_file, password):
    from changesets.access.actor import OPERATOR
    from changesets.actions import environments, people, tokens

    people.add_user(OPERATOR, "admin", password=password, is_admin=True)
    for name in ("author", "reviewer"):
        people.add_user(OPERATOR, name, groups=[people.add_group(OPERATOR, f"{name}s").name])
    for environment, plane in (("prod", plane_file), ("apart", "")):
        environments.add_environment(OPERATOR, environment, repository, plane_file=plane)
        for name in ("author", "reviewer"):
            environments.set_role(OPERATOR, environment, name, user=name)
            environments.add_grant(OPERATOR, environment, f"{name}s", "*")
    return {name: tokens.issue_token(OPERATOR, name, "test")[1] for name in ("admin", "author", "reviewer")}


if __name__ == "__main__":
    start_django(None)
    print(json.dumps(seed(*sys.argv[1:])))
