"""All state. Write through `changesets.actions`, and read through `changesets.queries`."""

from changesets.models.access import Agent, Grant, Membership, Role, Scope, SignInFailure, Token
from changesets.models.audit import AuditEvent
from changesets.models.environment import ArtifactUpload, Environment, MetabaseUpload
from changesets.models.notices import Destination, Notice, Topic
from changesets.models.resources import Resource, ReviewedSql
from changesets.models.review import Application, ChangeSet, Comment, Review, Revision

__all__ = [
    "Agent",
    "Application",
    "ArtifactUpload",
    "AuditEvent",
    "ChangeSet",
    "Comment",
    "Destination",
    "Environment",
    "Grant",
    "Membership",
    "MetabaseUpload",
    "Notice",
    "Resource",
    "Review",
    "ReviewedSql",
    "Revision",
    "Role",
    "Scope",
    "SignInFailure",
    "Token",
    "Topic",
]
