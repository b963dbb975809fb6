import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("changesets", "0006_admins_and_their_group"),
    ]

    operations = [
        migrations.CreateModel(
            name="HostLogin",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="host_login",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("login", models.CharField(max_length=255, unique=True)),
            ],
        ),
        migrations.AddField(
            model_name="application",
            name="asked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="application",
            name="refusal",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="changeset",
            name="fork_ref",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.CreateModel(
            name="GitHost",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("url", models.TextField()),
                ("project", models.TextField()),
                ("token", models.TextField()),
                ("removed_at", models.DateTimeField(null=True)),
                ("next_listing_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("listings_started", models.PositiveBigIntegerField(default=0)),
                ("listing_stored", models.PositiveBigIntegerField(default=0)),
                ("listed_at", models.DateTimeField(null=True)),
                ("listing_error", models.TextField(blank=True)),
                ("held_by", models.CharField(blank=True, max_length=32)),
                ("held_until", models.DateTimeField(null=True)),
                ("delivery_error", models.TextField(blank=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("paused_until", models.DateTimeField(null=True)),
                ("limited_until", models.DateTimeField(null=True)),
                (
                    "comment_group",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="auth.group"
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hosts", to="changesets.environment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CommitStatus",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("error", models.TextField(blank=True)),
                ("refused", models.CharField(blank=True, max_length=64)),
                ("retry_at", models.DateTimeField(null=True)),
                ("doubted_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("commit", models.CharField(db_index=True, max_length=64)),
                ("context", models.CharField(max_length=32)),
                ("number", models.PositiveBigIntegerField()),
                ("state", models.CharField(blank=True, max_length=8)),
                ("writes", models.PositiveIntegerField(default=0)),
                ("settled", models.BooleanField(default=False)),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="statuses", to="changesets.githost"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("error", models.TextField(blank=True)),
                ("refused", models.CharField(blank=True, max_length=64)),
                ("retry_at", models.DateTimeField(null=True)),
                ("doubted_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("number", models.PositiveBigIntegerField()),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("login", models.TextField(blank=True)),
                ("state", models.CharField(max_length=8)),
                ("draft", models.BooleanField(default=False)),
                ("head", models.CharField(blank=True, db_index=True, max_length=64)),
                ("branch", models.TextField()),
                ("from_fork", models.BooleanField(default=False)),
                ("ref", models.TextField()),
                ("target", models.TextField()),
                ("merge_commit", models.CharField(blank=True, max_length=64)),
                ("url", models.TextField(blank=True)),
                ("statuses_in", models.TextField(blank=True)),
                ("proposed", models.BooleanField(default=False)),
                ("closed_it", models.BooleanField(default=False)),
                ("ended", models.BooleanField(default=False)),
                ("in_target", models.BooleanField(default=False)),
                ("settled", models.BooleanField(default=False)),
                ("comment_id", models.PositiveBigIntegerField(null=True)),
                (
                    "change_set",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="pull_requests",
                        to="changesets.changeset",
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pull_requests",
                        to="changesets.githost",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="application",
            name="pull_request",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="applications",
                to="changesets.pullrequest",
            ),
        ),
        migrations.AddConstraint(
            model_name="githost",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_at", None)), fields=("environment",), name="one_host_for_an_environment"
            ),
        ),
        migrations.AddIndex(
            model_name="commitstatus",
            index=models.Index(fields=["host", "settled"], name="statuses_to_watch"),
        ),
        migrations.AddConstraint(
            model_name="commitstatus",
            constraint=models.UniqueConstraint(fields=("host", "commit", "context"), name="one_status_for_a_commit"),
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(fields=("host", "number"), name="one_pull_request_for_a_number"),
        ),
    ]
