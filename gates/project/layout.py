"""Which files of a tree are which."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field

from gates.project.tree import PROJECT_FOLDERS, Tree

SUFFIXES = (".yml", ".yaml")
# The first that exists is the policy. The others are Parrant's names for it.
POLICY_STEMS = ("policy", "parrant.policy", "dbt-col-lineage.policy")


@dataclass
class Layout:
    """Paths, sorted. Where a list should hold one file, `.yml` beside `.yaml` makes two."""

    catalogs: list[str] = field(default_factory=list)
    views: list[str] = field(default_factory=list)
    semantic: list[str] = field(default_factory=list)
    # By the pipeline's folder.
    pipelines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # By the pipeline's folder and the environment.
    overlays: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    # Links where a folder of the project belongs. What is behind them would go unjudged.
    linked_folders: list[str] = field(default_factory=list)


def at_root(tree: Tree, stem: str) -> list[str]:
    paths = (stem + suffix for suffix in SUFFIXES)
    return [path for path in paths if path in tree.files or path in tree.links]


def layout_of(tree: Tree) -> Layout:
    layout = Layout(linked_folders=sorted(path for path in tree.links if _stands_for_a_folder(path)))
    for path in sorted(path for path in (*tree.files, *tree.links) if path.endswith(SUFFIXES)):
        folder, name = posixpath.split(path)
        top, stem = path.partition("/")[0], name.rpartition(".")[0]
        if name.startswith("."):  # editors' and macOS's side files
            continue
        if top == "catalog":
            layout.catalogs.append(path)
        elif top == "views":
            layout.views.append(path)
        elif top == "semantic":
            layout.semantic.append(path)
        elif top == "pipelines" and folder.count("/") > 1 and folder.endswith("/overlays"):
            layout.overlays[posixpath.dirname(folder), stem].append(path)
        elif top == "pipelines" and stem == "pipeline":
            layout.pipelines[folder].append(path)
    return layout


def _stands_for_a_folder(link: str) -> bool:
    if not f"{link}/".startswith(PROJECT_FOLDERS) or "." in posixpath.basename(link):
        return False
    return not link.startswith("pipelines/") or link.count("/") == 1 or link.endswith("/overlays")
