import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="PlaneRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("environment", models.CharField(max_length=64, unique=True)),
                ("announced", models.JSONField(null=True)),
                ("fingerprint", models.CharField(max_length=128)),
                ("fault", models.TextField(blank=True)),
                ("started_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="WorkerRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                ("release", models.CharField(max_length=32)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("environment", models.CharField(max_length=64)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("on_worker", "On Worker"),
                            ("on_plane", "On Plane"),
                            ("done", "Done"),
                            ("superseded", "Superseded"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "priority",
                    models.SmallIntegerField(choices=[(0, "Awaited"), (1, "Stale"), (2, "Advice")], default=0),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("inputs", models.JSONField(null=True)),
                ("tree", models.CharField(blank=True, max_length=64)),
                ("report", models.TextField(blank=True)),
                ("summary", models.JSONField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("unchecked", "Unchecked"),
                            ("failed", "Failed"),
                            ("blocked", "Blocked"),
                            ("unreadable", "Unreadable"),
                            ("could_not_run", "Could not run"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [models.Index(fields=["stage", "priority", "id"], name="run_queue")],
            },
        ),
    ]
