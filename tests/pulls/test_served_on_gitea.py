"""A real server beside a real Gitea with a protected branch. Its schedule is an hour, so webhooks do all the waking."""

import re
from contextlib import closing

import httpx

from changesets.hosts.interface import STATUSES
from tests.support.gitea import shared_gitea
from tests.support.processes import wait_for
from tests.support.projects import shop_files
from tests.support.server import Server, sign_in
from tests.support.site import BROKEN, CLEAN, PASSWORD, view

UNSUCCESSFUL = "required status checks"


def test_from_a_faulty_pull_request_to_a_merge_and_an_apply(tmp_path):
    gitea = shared_gitea()
    ann = gitea.user("ann")
    project = gitea.project(shop_files(), writers=[ann])
    project.protect()
    with Server(tmp_path / "home", RL_SYNC_SECONDS="3600", no_proxy="127.0.0.1") as server:
        server.admin("env", "add", "prod", "--repo", project.git_url())
        host = ["--kind", "gitea", "--url", gitea.url, "--project", project.name, "--token-stdin"]
        server.admin("env", "host", "prod", *host, stdin=gitea.bot.token)
        hook = server.admin("env", "webhook", "prod")
        project.add_webhook(f"{server.url}/hooks/git/prod", hook["secret"])
        tokens = {}
        for name in ("ann", "rex"):
            server.admin("user", "add", name, "--admin", "--password-stdin", stdin=PASSWORD)
            tokens[name] = server.admin("token", "add", name)["token"]

        def api(name, path, body=None):
            headers = {"Authorization": f"Bearer {tokens[name]}"}
            method, url = "GET" if body is None else "POST", f"{server.url}/api/v1/change-sets{path}"
            reply = httpx.request(method, url, json=body, headers=headers, timeout=120, trust_env=False)
            assert reply.status_code == 200, reply.text
            return reply.json()

        def shows(number, *states, saying=""):
            """Waits for it, and gives the two statuses. They are written one after the other."""

            def now():
                found = project.statuses(project.pull_request(number)["head"]["sha"])
                return [found.get(context, {}) for context in STATUSES]

            def arrived():
                found = now()
                is_said = any(saying in each.get("description", "") for each in found)
                return is_said and tuple(each.get("status") for each in found) == states and found

            return wait_for(arrived, lambda: f"{states}, not {now()}:\n{server.log[-3000:]}")

        def approve(number):
            key = re.search(r"cs_\w+", shows(number, "success", "pending")[0]["target_url"])[0]
            api("rex", f"/{key}/approve", {"revision": api("ann", f"/{key}/submit", {})["revision"]})
            shows(number, "success", "success")
            return key

        faulty = project.propose(ann, "first", view("first", BROKEN))
        assert "login" in shows(faulty, "failure", "failure")[0]["description"]
        server.admin("user", "set", "ann", "--host-login", ann.login)
        gates, _ = shows(faulty, "failure", "pending", saying="Catalog")
        assert gates["description"].startswith("The Catalog gate failed.")
        assert UNSUCCESSFUL in project.press_merge(faulty, by=ann)

        project.push("first", view("first"), by=ann)
        other = project.propose(ann, "second", view("second"))
        assert "press Submit" in shows(faulty, "success", "pending", saying="Submit")[1]["description"]
        assert UNSUCCESSFUL in project.press_merge(faulty, by=ann)
        first, second = approve(faulty), approve(other)

        project.protect("second", statuses=())
        head = project.head("second")
        with closing(sign_in(server.url, "ann", PASSWORD)) as browser:
            form = {"text": f"{CLEAN} -- edited", "expected_head": head}
            form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            refused = browser.post(f"/change-sets/{second}/edit/?path=views/second.sql", data=form)
        assert "refused the push to this branch, so nothing was saved" in refused.text and "-- edited" in refused.text

        assert project.press_merge(faulty, by=ann) == ""
        wait_for(lambda: api("ann", f"/{first}")["state"] == "applied", "the merge to read applied")

        applied = api("rex", f"/{second}/apply", {})
        merged = project.pull_request(other)
        assert (applied["state"], merged["merged_by"]["login"]) == ("applied", gitea.bot.login)
        assert applied["applied_commit"] == merged["merge_commit_sha"] == project.head()
        assert (applied["merged"], project.read("views/second.sql")) == (None, CLEAN)
        assert [first in each["body"] for each in project.comments(faulty)] == [True]
        assert gitea.bot.token not in server.log and "Traceback" not in server.log
