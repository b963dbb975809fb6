from django.apps import AppConfig


class ChangeSetsConfig(AppConfig):
    name = "changesets"
    default_auto_field = "django.db.models.BigAutoField"
