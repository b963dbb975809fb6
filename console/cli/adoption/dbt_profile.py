"""Finds the target that dbt would use. No message holds a value of profiles.yml other than a name."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gates.errors import PlainError

SECRET_PREFIX = "DBT_ENV_SECRET"


@dataclass(frozen=True)
class Target:
    file: Path
    name: str
    adapter: str
    # As written: Jinja is not rendered.
    keys: Mapping[str, Any]


def find_target(root: Path, profile: object, folder: Path | None, name: str | None) -> Target | None:
    """None if there is no profiles.yml in the places where dbt looks."""
    named = folder or _variable("PROFILES_DIR")
    places = [Path(named).expanduser()] if named else [root, Path.home() / ".dbt"]
    file = next((path for place in places if (path := place / "profiles.yml").is_file()), None)
    if file is None:
        if named or name:
            raise PlainError(f"There is no profiles.yml in {' or '.join(map(str, places))}.")
        return None
    profiles = read_yaml(file)
    wanted = _variable("PROFILE") or rendered(profile or "", "The `profile` of dbt_project.yml")
    found = profiles.get(wanted)
    if not isinstance(found, dict) or not isinstance(outputs := found.get("outputs"), dict):
        if not (named or name or file.parent == root):
            return None  # it is of other projects
        raise PlainError(f"{file} has no profile `{wanted}` with `outputs`, which dbt_project.yml asks for.")
    name = name or _variable("TARGET") or rendered(found.get("target", "default"), f"The `target` in {file}")
    keys = {str(each): output for each, output in outputs.items()}.get(name)
    if not isinstance(keys, dict) or not keys.get("type"):
        others = ", ".join(map(str, outputs))
        raise PlainError(f"The profile {wanted} has no target `{name}` with a `type`. Give --target one of: {others}.")
    return Target(file, name, rendered(keys["type"], f"The `type` in {file}"), keys)


def read_yaml(file: Path) -> dict[Any, Any]:
    try:
        loaded = yaml.safe_load(file.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # Its own words quote the line.
        mark = getattr(error, "problem_mark", None)
        raise PlainError(f"{file} is not valid YAML{f', at line {mark.line + 1}' if mark else ''}.") from None
    return loaded if isinstance(loaded, dict) else {}


def rendered(written: object, what: str, **context: object) -> str:
    """For names alone, with the variables as they are now."""

    def env_var(name: str, default: object = None) -> object:
        if name.startswith(SECRET_PREFIX):
            raise PlainError(f"{what} comes from {name}, which is a secret.")
        if (value := os.environ.get(name, default)) is None:
            raise PlainError(f"{what} needs the environment variable {name}, which is not set.")
        return value

    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    jinja.filters.update(dict.fromkeys(("as_text", "as_native", "as_number", "as_bool"), lambda value: value))
    try:
        return jinja.from_string(str(written)).render(env_var=env_var, **context).strip()
    except PlainError:
        raise
    except Exception:
        raise PlainError(f"{what} is Jinja that only dbt can work out.") from None


def _variable(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")
