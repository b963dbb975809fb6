"""The commands in the docs, run as a reader would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from gates.plane.engines.postgres.cluster import find_binaries
from tests.support.processes import ROOT, clean_environment


def shell_blocks(page, heading):
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    return re.findall(r"```sh\n(.*?)```", re.split(r"\n##+ ", section)[0], re.DOTALL)


def follow(block, cwd=ROOT, **environment):
    variables = clean_environment(**environment)
    variables["PATH"] = os.pathsep.join(map(str, [Path(sys.executable).parent, find_binaries(), variables["PATH"]]))
    done = subprocess.run(["sh", "-ec", block], cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
