"""The Dialect gate: is every statement in the authoring dialect?"""
