"""A change set's states, approvals and allowed actions."""
