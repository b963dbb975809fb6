"""What git said of a remote, as one of our own sentences."""

from changesets.repository.process import GitError


class RemoteError(GitError):
    """The remote did not do as asked. The cache is not at fault."""


class PushRefused(RemoteError):
    """The remote took the connection, and said no to the push."""


_REFUSED = "The git host refused the push. If the branch is protected, let the server's account push to it."
_CAUSES = (
    (("No space left", "Disk quota"), "git could not write: a disk is full."),
    (("Host key verification failed",), "The git host's SSH key is not in the server's known_hosts file."),
    (
        ("Authentication failed", "could not read Username", "could not read Password", "(publickey", "error: 40"),
        "The git host refused the server's credentials.",
    ),
    (("dubious ownership",), "The repository's folder belongs to another user: add it to git's safe.directory."),
    (
        ("Working directory has", "Could not update working tree", "checked out"),
        "The branch is checked out in the repository's folder, with changes that are not committed.",
    ),
    (("[remote rejected]", "[rejected]"), _REFUSED),
    (("does not appear to be a git repository", "not found"), "There is no git repository at that address."),
)


def explain(words: str) -> RemoteError:
    known = (sentence for signs, sentence in _CAUSES if any(sign in words for sign in signs))
    sentence = next(known, "The repository is out of reach.")
    return (PushRefused if sentence == _REFUSED else RemoteError)(sentence)
