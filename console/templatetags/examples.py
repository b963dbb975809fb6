"""Filters for made-up examples."""

from django import template

from console.render import examples

register = template.Library()
register.filter("shown", examples.shown)
register.filter("reasons_for_none", examples.reasons_for_none)
