import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("changesets", "0007_git_hosts")]

    operations = [
        migrations.AddField("environment", "keep_approvals", models.BooleanField(default=False)),
        migrations.AddField("review", "awaits_pass", models.BooleanField(default=False)),
        migrations.AddField(
            "review",
            "carried_from",
            models.ForeignKey(null=True, on_delete=models.CASCADE, related_name="+", to="changesets.revision"),
        ),
        migrations.AddField("artifactupload", "invocation", models.CharField(blank=True, default="", max_length=64)),
        migrations.CreateModel(
            "DbtTree",
            [
                ("tree", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sources", models.CharField(db_index=True, max_length=64)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
