"""A real bare repository, as a git host would keep it, and a clone to push from."""

import os
import subprocess

from tests.support.projects import as_bytes

_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "author",
    "GIT_COMMITTER_EMAIL": "author@example.com",
}


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, env=os.environ | _ENVIRONMENT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


class Host:
    def __init__(self, folder, files):
        self.path, self.clone = folder / "host.git", folder / "clone"
        for each, options in ((self.path, ["--bare"]), (self.clone, [])):
            each.mkdir(parents=True)
            git(each, "init", "--quiet", "--initial-branch=main", *options)
        self._commit("main", files, "Start the project")

    def head(self, branch="main"):
        return git(self.path, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def read(self, path, branch="main"):
        return git(self.path, "show", f"{branch}:{path}")

    def push(self, branch, files, message="Change files", start=None):
        """Commit on the branch, or on `start`, or on main for a new branch. None as a content deletes the file."""
        self._check_out(start or (branch if self.head(branch) else "main"))
        return self._commit(branch, files, message)

    def merge(self, branch, how="--no-ff", into="main"):
        """As the host's own button does: --no-ff, --squash or --rebase."""
        self._check_out(into)
        if how == "--rebase":
            git(self.clone, "cherry-pick", "-x", f"HEAD..{self.head(branch)}")
        else:
            git(self.clone, "merge", how, "--no-commit", self.head(branch))
        return self._commit(into, {}, f"Merge {branch}")

    def push_submodule(self, branch, path, commit):
        """Adds or bumps one. Its commit need not be anywhere."""
        self._check_out(branch if self.head(branch) else "main")
        (self.clone / path).mkdir(parents=True, exist_ok=True)
        git(self.clone, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self._commit(branch, {}, f"Bump {path}")

    def delete(self, branch):
        git(self.path, "update-ref", "-d", f"refs/heads/{branch}")

    def _check_out(self, start):
        git(self.clone, "fetch", "--quiet", "--prune", str(self.path), "+refs/heads/*:refs/remotes/host/*")
        git(self.clone, "checkout", "--quiet", "--force", "--detach", self.head(start) or start)

    def _commit(self, branch, files, message):
        for path, content in files.items():
            file = self.clone / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(as_bytes(content))
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--quiet", "--allow-empty", "--message", message)
        git(self.clone, "push", "--quiet", "--force", str(self.path), f"HEAD:refs/heads/{branch}")
        return self.head(branch)
