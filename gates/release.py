"""The product's version. Planes announce it, and stored results go stale when it moves."""

RELEASE = "0.2.0"
