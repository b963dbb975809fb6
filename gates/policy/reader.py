"""Which policy judges a change, and what is wrong with its file."""

from dataclasses import replace

from gates.policy.language import Policy
from gates.project.model import PolicyFile
from gates.project.yaml_file import YamlError, YamlFile, load_yaml
from gates.report.finding import Finding

_MEND_THE_TARGET = "The target branch's policy is broken. Only a change that mends it can pass."
_MEND_THE_CHANGE = "This change would break the policy. Mend it, or leave the file as it was."


def read_policy(file: PolicyFile) -> tuple[Policy, YamlFile]:
    """Raises `YamlError`."""
    return load_yaml(file.file, file.content, Policy)


def policy_in_force(base: PolicyFile | None, head: PolicyFile | None) -> tuple[Policy | None, tuple[Finding, ...]]:
    """The target's policy or, if that is broken, the one that mends it. Any fault blocks."""
    old, old_faults = _read(base, _MEND_THE_TARGET)
    if head == base or head is None:
        # Deleting a broken policy does not mend it.
        return old, old_faults
    new, new_faults = _read(head, _MEND_THE_TARGET if old_faults else _MEND_THE_CHANGE)
    return new if old_faults else old, new_faults


def _read(file: PolicyFile | None, advice: str) -> tuple[Policy | None, tuple[Finding, ...]]:
    try:
        return read_policy(file)[0] if file else None, ()
    except YamlError as error:
        return None, tuple(replace(fault, instead=fault.instead or advice) for fault in error.findings)
