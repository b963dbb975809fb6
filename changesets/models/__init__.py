"""All state. Write through `changesets.actions`, and read through `changesets.queries`."""

from changesets.models.access import Agent, Grant, Membership, Role, SignInFailure, Token, TokenScope
from changesets.models.audit import AuditEvent
from changesets.models.environment import ArtifactUpload, DbtTree, Environment, MetabaseUpload
from changesets.models.hosts import CommitStatus, GitHost, HostLogin, PullRequest
from changesets.models.notices import Destination, Notice, Topic
from changesets.models.resources import Resource, ReviewedSql
from changesets.models.review import Application, ChangeSet, Comment, PlaneAnswer, Review, Revision

__all__ = [
    "Agent",
    "Application",
    "ArtifactUpload",
    "AuditEvent",
    "ChangeSet",
    "Comment",
    "CommitStatus",
    "DbtTree",
    "Destination",
    "Environment",
    "GitHost",
    "Grant",
    "HostLogin",
    "Membership",
    "MetabaseUpload",
    "Notice",
    "PlaneAnswer",
    "PullRequest",
    "Resource",
    "Review",
    "ReviewedSql",
    "Revision",
    "Role",
    "SignInFailure",
    "Token",
    "TokenScope",
    "Topic",
]
