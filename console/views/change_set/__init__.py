"""One change set: its tabs, its editor, and the steps of its life."""
