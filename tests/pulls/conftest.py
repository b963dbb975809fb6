from tests.support.pulls import forge  # noqa: F401
from tests.support.site import site  # noqa: F401
