"""The control plane's Celery app. Tasks are declared with `shared_task`, in each app's `tasks` module."""

from celery import Celery
from django.conf import settings

from console.broker.config import celery_settings

# Celery's fix-up for Django would import every view, and drop the database connection after each task.
app = Celery("redline", fixups=[])
app.conf.update(celery_settings(settings.BROKER_URL))
app.autodiscover_tasks(["gates", "changesets"])
# The current app is kept for each thread, and the other threads fall back on the default.
app.set_default()
