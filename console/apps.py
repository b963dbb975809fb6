from importlib import import_module

from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        # Not in `console/__init__.py`, where it would load Django into every `rl` call.
        import_module("console.celery")
        import_module("console.checks")
