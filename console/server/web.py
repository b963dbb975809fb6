"""gunicorn on the supervisor's socket: `python -m console.server.web DESCRIPTOR PROCESSES`."""

import sys
from importlib import import_module

from gunicorn.app.base import BaseApplication

from console.server.lifeline import GRACE_SECONDS, end_with_supervisor

THREADS = 8


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, descriptor: int, processes: int) -> None:
        self._options = {
            "bind": f"fd://{descriptor}",
            "workers": processes,
            "worker_class": "gthread",
            "threads": THREADS,
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS - 2,
            "keepalive": 2,
            "preload_app": True,
            "loglevel": "warning",
            "control_socket_disable": True,
            "secure_scheme_headers": {},
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            if name in self.cfg.settings:  # older releases have no control socket
                self.cfg.set(name, value)

    def load(self) -> object:
        application = import_module("console.wsgi").application
        # Django would import the views at the first request, in each process anew.
        import_module("console.urls")
        return application


if __name__ == "__main__":
    end_with_supervisor()
    WebServer(int(sys.argv[1]), int(sys.argv[2])).run()
