from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def read_branches_again(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A project in a subfolder has never been read, and no reader has been judged after a push."""
    environments = apps.get_model("changesets", "Environment").objects.using(schema_editor.connection.alias)
    environments.update(scanned_tip="", inputs_moved=True)


class Migration(migrations.Migration):
    dependencies = [("changesets", "0001_initial")]

    operations = [
        migrations.AddField("environment", "folder", models.TextField(blank=True, default="")),
        migrations.AddField("environment", "followed_tip", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("resource", "affected_at", models.DateTimeField(null=True)),
        migrations.AddField("resource", "affected_by", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("resource", "blocks", models.BooleanField(default=False)),
        migrations.AddField("resource", "declaration", models.JSONField(null=True)),
        migrations.RunPython(read_branches_again, migrations.RunPython.noop),
    ]
