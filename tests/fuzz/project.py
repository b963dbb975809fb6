"""`python -m tests.fuzz.project CORPUS -max_total_time=600`: no file makes the project reader raise. Needs atheris."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gates.project"]):
    from gates.project.proposal import Request
    from gates.project.propose import read_proposal
    from gates.project.tree import Tree, read_folder

from gates.common.serial import to_json

SHOP = {
    **read_folder(Path(__file__).parents[2] / "console/demo/shop").files,
    "pipelines/sales/overlays/prod.yml": b"assets: [&a {name: marts.order_totals, engines: [duckdb]}]",
    "pipelines/sales/overlays/dev.yml": b"assets:\n- <<: {name: marts.order_totals}\n  sql: ../sales/x.sql",
    "semantic/more.yml": b'name: more\ntable: raw."Orders"\nmeasures:\n  a: |\n    sum(x)\n  b: "max(\\u00e9)"',
}
TARGETS = sorted(path for path in SHOP if path.endswith(".yml"))


def read(data):
    """The first byte picks the file that the rest replaces."""
    if not data:
        return
    proposal = read_proposal(Request(Tree(SHOP | {TARGETS[data[0] % len(TARGETS)]: data[1:]}), Tree(SHOP)))
    statements = [proposal.head.models[name].statement for name in proposal.judged]
    placed = [each.finding(0, len(each.text), "rule", "message") for each in statements if each]
    for finding in (*proposal.unreadable, *placed):
        assert finding.line >= 1 and finding.column >= 1 and finding.message
        to_json(finding)


if __name__ == "__main__":
    for index, path in enumerate(TARGETS):
        Path(sys.argv[1], f"seed{index}").write_bytes(bytes([index]) + SHOP[path])
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
