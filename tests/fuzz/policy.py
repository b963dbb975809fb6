"""`python -m tests.fuzz.policy CORPUS -max_total_time=600`: a policy rules or is plainly refused. Needs atheris."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gates.policy", "gates.project.yaml_file", "gates.project.yaml_nodes"]):
    from gates.policy.engine import rule_on
    from gates.policy.reader import read_policy
    from gates.policy.traps import traps_in

from gates.common.serial import to_json
from gates.impact.assess import assess
from gates.project.model import PolicyFile
from tests.support.policies import EVERY_KEY, proposal_of

PROPOSAL = proposal_of("amount_doubled")
ASSESSMENT = assess(PROPOSAL)
SHORT = "{version: 1, rules: [{id: r, predicate: {meta: {key: a, op: matches, value: 'a+'}}, action: {type: block}}]}"


def read(data):
    file = PolicyFile("policy.yml", data)
    base, head = (replace(side, policy=file) for side in (PROPOSAL.base, PROPOSAL.head))
    ruling = rule_on(replace(PROPOSAL, base=base, head=head), ASSESSMENT)
    json.dumps(to_json(ruling), ensure_ascii=False).encode()
    if ruling.faults:
        assert ruling.decision == "block"
        assert all(fault.line >= 1 and fault.message for fault in ruling.faults)
    else:
        traps_in(*read_policy(file), head)


if __name__ == "__main__":
    for index, seed in enumerate((EVERY_KEY, SHORT)):
        Path(sys.argv[1], f"seed{index}").write_text(seed)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
