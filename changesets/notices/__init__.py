"""Notices: saved in the transaction of their event, and delivered later, so that a failure blocks nothing."""
