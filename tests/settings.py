"""The product's own settings, on a home that lasts as long as this process and on none of the caller's services."""

import atexit
import os
import shutil
import tempfile
from unittest.mock import patch

_HOME = tempfile.mkdtemp(prefix="redline-test-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)

with patch.dict(os.environ, {"RL_HOME": _HOME}, clear=True):
    from console.settings import *  # noqa: F403
    from console.settings import DATABASES

# A file, because threads of one test share it.
DATABASES["default"]["TEST"] = {"NAME": f"{_HOME}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
RL_REQUESTS_PER_MINUTE = 0
# Records then reach pytest's own handlers, and nothing is written to a stream that pytest has closed.
LOGGING = {}
