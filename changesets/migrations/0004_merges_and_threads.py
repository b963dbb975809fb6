import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("changesets", "0003_all_the_data"),
        ("gates", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="application",
            name="approvals",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="changeset",
            name="approvals",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="changeset",
            name="merged",
            field=models.CharField(
                blank=True,
                choices=[
                    ("merge_commit", "Merge Commit"),
                    ("fast_forward", "Fast Forward"),
                    ("squash_or_rebase", "Rewritten"),
                    ("with_more", "With More"),
                    ("beneath", "Beneath"),
                    ("unknown", "Unknown"),
                ],
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="changeset",
            name="merged_beneath",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="changesets.changeset"
            ),
        ),
        migrations.AddField(
            model_name="changeset",
            name="merged_commit",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.AddField(
            model_name="comment",
            name="context",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="comment",
            name="reply_to",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="replies", to="changesets.comment"
            ),
        ),
        migrations.AddField(
            model_name="comment",
            name="resolved_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="last_judged",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="last_judged_of", to="gates.run"
            ),
        ),
    ]
