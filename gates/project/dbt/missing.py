"""What to run when one side's artifacts have not arrived."""

import posixpath
import shlex
from typing import Literal

from gates.project.model import DbtSettings
from gates.project.proposal import Commits, Request
from gates.project.reader import file_fault
from gates.project.tree import Tree
from gates.report.finding import Finding

_WANTED = {"head": "this revision", "base": "the target branch's tip"}
_FLAGS = {"head": "--manifest", "base": "--base-manifest"}


def missing(request: Request, tree: Tree, dbt: DbtSettings, side: Literal["head", "base"]) -> Finding:
    wanted, commits = _WANTED[side], request.commits
    remedy = f"Run `dbt compile` on that commit. Then `rl upload` for a server, or {_FLAGS[side]} for `rl check`."
    if commits:
        is_merge = side == "head" and commits.is_behind
        wanted = f"the merge of {wanted}" if is_merge else wanted
        steps = [*_checking_out(commits, side), *_compiling(tree, dbt, commits, side, request.environment)]
        remedy = f"At the top of a clone, with a token that may upload, run `{' && '.join(steps)}`."
        remedy += " It needs no rebase, and no push." * is_merge
    return file_fault("redline.yml", f"dbt's artifacts for {wanted} have not arrived.", remedy)


def _checking_out(commits: Commits, side: str) -> list[str]:
    """By id, since a branch may move on, and its name is anyone's text."""
    first, *merged = [commits.tip] if side == "base" else [commits.tip] * commits.is_behind + [commits.head]
    fetching = [f"git fetch origin {' '.join([first, *merged])}", f"git checkout --detach {first[:12]}"]
    return fetching + [f"git merge --no-edit {commit[:12]}" for commit in merged]


def _compiling(tree: Tree, dbt: DbtSettings, commits: Commits, side: str, environment: str) -> list[str]:
    top = commits.base_folder if side == "base" else commits.head_folder
    folder = posixpath.normpath(posixpath.join(top, dbt.project_dir))
    has_packages = any(tree.read(f"{dbt.project_dir}/{name}") for name in ("packages.yml", "dependencies.yml"))
    upload = ["rl", "upload", "--env", environment]
    if posixpath.normpath(dbt.target_dir) != "target":
        upload += ["--manifest", f"{dbt.target_dir}/manifest.json"]
    moving = [] if folder == "." else [shlex.join(["cd", f"./{folder}"])]
    return [*moving, *["dbt deps"] * has_packages, "dbt docs generate", shlex.join(upload)]
