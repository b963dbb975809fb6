"""Proofs that two queries give the same rows and columns.

Each query becomes terms, and two things are proven the same only if they become the same term. A construct that
no rule here knows keeps its own tokens, so it can equal nothing but itself.
"""
