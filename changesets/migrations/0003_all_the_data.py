from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("changesets", "0002_project_folder_and_readers")]

    operations = [
        migrations.AddField("resource", "pushed_onto", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField(
            "revision",
            "whole",
            models.CharField(blank=True, choices=[("asked", "Asked"), ("held", "Held")], default="", max_length=8),
        ),
    ]
