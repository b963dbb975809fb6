import gates  # noqa: F401 (it serves the old import paths of this package too)
