from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("changesets", "0008_kept_approvals_and_dbt_trees"), ("gates", "0003_reused_and_removed")]

    operations = [
        migrations.AddField("environment", "keep_reports_days", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "review",
            "run",
            models.ForeignKey(null=True, on_delete=models.PROTECT, related_name="approvals", to="gates.run"),
        ),
        migrations.CreateModel(
            "PlaneAnswer",
            [
                (
                    "change_set",
                    models.OneToOneField(
                        on_delete=models.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="changesets.changeset",
                    ),
                ),
                ("question", models.CharField(max_length=64)),
                ("fingerprint", models.CharField(max_length=128)),
                ("outcomes", models.TextField()),
                ("read_at", models.DateTimeField()),
            ],
        ),
    ]
