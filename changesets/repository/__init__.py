"""The only code that runs git. It imports no Django, so `rl check` uses it too."""

from changesets.repository.process import GitError
from changesets.repository.reading import Commit, Repository

__all__ = ["Commit", "GitError", "Repository"]
