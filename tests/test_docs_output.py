"""The output that the manual shows is what `rl` prints, on the project of docs/getting-started.md."""

import re
import shutil

import pytest

from tests.support.manual import follow, shell_blocks
from tests.support.processes import ROOT
from tests.support.projects import write_files

GIT = "[user]\nname = author\nemail = author@example.com\n"
READERS = {
    "views/revenue.yml": "name: marts.revenue\nsql: revenue.sql\nmeta: {critical: true}\n",
    "views/top_customers.yml": "name: marts.top_customers\nsql: top_customers.sql\n",
    "views/top_customers.sql": "select customer from marts.revenue where revenue > 40\n",
    "exposures.yml": "exposures: [{name: board, type: dashboard, depends_on: [marts.top_customers]}]\n",
}
DECLARED = "name: marts.revenue\nsql: revenue.sql\ncolumns: {customer: integer, revenue: integer}\n"


def blocks(page, kinds):
    return re.findall(rf"```(?:{kinds})\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


def revenue(outputs):
    return {"views/revenue.sql": f"select {outputs}\nfrom raw.orders\ngroup by customer\n"}


# By page, for each piece of output in turn: the command, the files to commit first, and the edit.
EXAMPLES = {
    "getting-started.md": [("check", {}, revenue("customer, sum(amout) as revenue"))],
    "gates.md": [("check", {}, {"views/revenue.yml": DECLARED})],
    "planes.md": [
        ("check", {}, revenue("customer, cast(cast(sum(amount) as text) || 'x' as integer) as n")),
        ("check", {}, revenue("customer, sum(order_id) / count(*) as n")),
    ],
    "impact.md": [
        ("impact", READERS, revenue("customer, max(amount) as revenue")),
        ("impact", READERS, revenue("customer as customer_id, sum(amount) as revenue")),
    ],
    "equivalence.md": [("impact", {}, revenue("customer, SUM((amount)) as revenue"))],
    "policy.md": [
        (
            "impact",
            READERS | {"policy.yml": blocks("policy.md", "yaml")[0]},
            revenue("customer, max(amount) as revenue"),
        )
    ],
}


@pytest.fixture(scope="module")
def first_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / ".gitconfig").write_text(GIT)
    sections = ("1. Have some data", "2. Make the project", "3. Push a change")
    commands = [block for section in sections for block in shell_blocks("getting-started.md", section)]
    follow("".join(commands), folder, GIT_CONFIG_GLOBAL=folder / ".gitconfig")
    return folder


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_output_shown_is_what_rl_prints(page, first_project, tmp_path):
    for number, (shown, example) in enumerate(zip(blocks(page, "text|console"), EXAMPLES[page], strict=True)):
        command, committed, edit = example
        shop = shutil.copytree(first_project, tmp_path / str(number)) / "shop"
        write_files(shop, committed)
        follow("git add . && git commit --allow-empty -m Base", shop, GIT_CONFIG_GLOBAL=first_project / ".gitconfig")
        write_files(shop, edit)
        assert shown.removeprefix(f"$ rl {command}\n") in follow(f"rl {command} --base HEAD || true", shop)
