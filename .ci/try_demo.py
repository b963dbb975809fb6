"""`try_demo.py RL FOLDER`: an installed `rl demo` must serve styled pages, and judge each scenario."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urljoin

import httpx

EXIT_CODES = {
    0: ("clean", "refactor", "agent"),
    1: ("dialect", "catalog", "hidden_table", "dry_run", "differential", "policy_block"),
    2: ("unreadable", "no_sql"),
}


def faults(rl: str, folder: Path) -> list[str]:
    demo = json.loads((folder / "home/demo.json").read_text())
    page = httpx.get(demo["url"], follow_redirects=True)
    sheets = re.findall(r'href="([^"]+\.css[^"]*)"', page.text)
    found = [] if sheets else ["The sign-in page links no style sheet."]
    for sheet in sheets:
        if "text/css" not in httpx.get(urljoin(demo["url"], sheet)).raise_for_status().headers["content-type"]:
            found.append(f"{sheet} is no style sheet.")
    client = os.environ | {"RL_URL": demo["url"], "RL_TOKEN": demo["users"]["author"]["token"]}
    for wanted, scenarios in EXIT_CODES.items():
        for scenario in scenarios:
            command = [rl, "gates", demo["change_sets"][scenario], "--wait"]
            done = subprocess.run(command, env=client, cwd=folder, capture_output=True, text=True, timeout=300)
            if done.returncode != wanted or "rl:" in done.stderr or "could not run" in done.stdout:
                found.append(f"{scenario}: exit {done.returncode}, not {wanted}\n{done.stdout}{done.stderr}")
    return found


def main(rl: str, folder: Path) -> int:
    folder.mkdir()
    server = subprocess.Popen([rl, "demo", "--home", "home", "--port", "0"], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 300
        while not (folder / "home/demo.json").exists():
            if server.poll() is not None or time.monotonic() > deadline:
                print("The demo did not start.")
                return 1
            time.sleep(0.2)
        found = faults(rl, folder)
    finally:
        server.terminate()
        server.wait(60)
    print("\n".join(found) or "The demo serves styled pages, and each scenario has its exit code.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
