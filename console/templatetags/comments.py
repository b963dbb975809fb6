"""Filters for comments on lines."""

from django import template
from django.utils.safestring import SafeString

from changesets.models import Comment
from console.views.display.highlight import Line

register = template.Library()


@register.filter
def quoted_lines(comment: Comment) -> list[tuple[int, SafeString]]:
    """Numbered, as they were when it was made. Its own line is the last."""
    first = (comment.line or 1) - len(comment.context)
    return [(number, Line(text).html()) for number, text in enumerate([*comment.context, comment.quoted], first)]
