"""Every write that someone asks for: check who asks, lock, ask the verdict, save, audit.

Each takes an `Actor` first, and raises `NotFound`, `Refused` or one of its kinds. Call none inside a transaction.
"""
