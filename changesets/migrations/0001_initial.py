import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import changesets.models.environment
import changesets.models.review

AUDIT_GUARD = {
    "sqlite": [
        "CREATE TRIGGER audit_never_edited BEFORE UPDATE ON changesets_auditevent "
        "BEGIN SELECT RAISE(ABORT, 'An audit event is never edited.'); END"
    ],
    "postgresql": [
        "CREATE FUNCTION audit_never_edited() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE EXCEPTION 'An audit event is never edited.'; END $$",
        "CREATE TRIGGER audit_never_edited BEFORE UPDATE OR DELETE ON changesets_auditevent "
        "FOR EACH ROW EXECUTE FUNCTION audit_never_edited()",
    ],
}


def guard_audit_events(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in AUDIT_GUARD[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("gates", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="agent",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("actor", models.CharField(blank=True, max_length=150)),
                ("via", models.CharField(max_length=32)),
                ("action", models.CharField(max_length=64)),
                ("environment", models.CharField(blank=True, max_length=64)),
                ("change_set", models.CharField(blank=True, db_index=True, max_length=29)),
                ("detail", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True)),
                ("repository_url", models.TextField()),
                ("branch", models.CharField(default="main", max_length=255)),
                ("plane_file", models.TextField(blank=True)),
                ("required_approvals", models.PositiveSmallIntegerField(default=1)),
                ("allow_self_approval", models.BooleanField(default=False)),
                ("metabase_stale_hours", models.PositiveIntegerField(default=24)),
                ("webhook_secret", models.CharField(default=changesets.models.environment.new_secret, max_length=128)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tip", models.CharField(blank=True, max_length=64)),
                ("tip_tree", models.CharField(blank=True, max_length=64)),
                ("synced_at", models.DateTimeField(null=True)),
                ("sync_error", models.TextField(blank=True)),
                ("next_sync_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("scanned_tip", models.CharField(blank=True, max_length=64)),
                ("inputs_moved", models.BooleanField(default=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SignInFailure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(db_index=True, max_length=64)),
                ("address", models.CharField(db_index=True, max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("kind", models.CharField(choices=[("email", "E-mail"), ("webhook", "Webhook")], max_length=16)),
                ("address", models.TextField(blank=True)),
                ("secret", models.CharField(default=changesets.models.environment.new_secret, max_length=128)),
                ("topics", models.JSONField(default=list)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="destinations",
                        to="changesets.environment",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ChangeSet",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=changesets.models.review.new_change_set_id,
                        max_length=29,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("branch", models.CharField(max_length=255)),
                ("branch_missing", models.BooleanField(default=False)),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("submitted", "Submitted"),
                            ("approved", "Approved"),
                            ("applied", "Applied"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=16,
                    ),
                ),
                ("applied_commit", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "applied_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="change_sets",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submitter",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="change_sets",
                        to="changesets.environment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ArtifactUpload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tree", models.CharField(max_length=64)),
                ("commit", models.CharField(max_length=64)),
                ("digest", models.CharField(max_length=64)),
                ("manifest", models.BinaryField()),
                ("catalog", models.BinaryField(null=True)),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="artifacts",
                        to="changesets.environment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pattern", models.CharField(max_length=255)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="changesets.environment"
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="auth.group"
                    ),
                ),
            ],
            options={
                "ordering": ["pattern"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("author", "Author"), ("reviewer", "Reviewer"), ("admin", "Admin")], max_length=16
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="changesets.environment",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="auth.group",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MetabaseUpload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("content", models.BinaryField()),
                ("taken_at", models.DateTimeField()),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "environment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="metabase",
                        to="changesets.environment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("topic", models.CharField(max_length=32)),
                ("key", models.CharField(blank=True, db_index=True, max_length=64)),
                ("subject", models.TextField()),
                ("text", models.TextField()),
                ("path", models.TextField(blank=True)),
                ("facts", models.JSONField(default=dict)),
                ("recipients", models.JSONField(default=list)),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("delivered", "Delivered"), ("failed", "Failed")],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="changesets.destination"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Resource",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("kind", models.CharField(max_length=32)),
                ("file", models.TextField()),
                ("digest", models.CharField(blank=True, max_length=128)),
                ("source_digest", models.CharField(blank=True, max_length=64)),
                ("stands_on", models.JSONField(default=list)),
                ("owners", models.JSONField(default=list)),
                ("engines", models.JSONField(null=True)),
                ("commit", models.CharField(max_length=64)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("unchecked", "Unchecked"),
                            ("failed", "Failed"),
                            ("blocked", "Blocked"),
                            ("unreadable", "Unreadable"),
                            ("could_not_run", "Could not run"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "change_set",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="resources",
                        to="changesets.changeset",
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resources",
                        to="changesets.environment",
                    ),
                ),
                (
                    "next_run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="waiting_resources",
                        to="gates.run",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judged_resources",
                        to="gates.run",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "kind"],
            },
        ),
        migrations.CreateModel(
            name="ReviewedSql",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("digest", models.CharField(blank=True, max_length=128)),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="changesets.changeset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("head", models.CharField(max_length=64)),
                ("tree", models.CharField(max_length=64)),
                ("subject", models.TextField(blank=True)),
                ("earlier_tip", models.CharField(blank=True, max_length=64)),
                ("items", models.JSONField(default=list)),
                ("failures", models.JSONField(default=list)),
                ("sentence", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="changesets.changeset"
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="revision", to="gates.run"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("approval", "Approval"), ("changes_requested", "Changes Requested")], max_length=32
                    ),
                ),
                ("body", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("voided_at", models.DateTimeField(null=True)),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="reviews", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="changesets.revision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("body", models.TextField()),
                ("path", models.TextField(blank=True)),
                ("line", models.PositiveIntegerField(null=True)),
                ("side", models.CharField(choices=[("new", "New"), ("old", "Old")], default="new", max_length=8)),
                ("blob", models.CharField(blank=True, max_length=64)),
                ("quoted", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="comments", to="changesets.revision"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="changeset",
            name="current",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="current_of",
                to="changesets.revision",
            ),
        ),
        migrations.CreateModel(
            name="Application",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.CharField(max_length=64)),
                ("onto", models.CharField(max_length=64)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("in_doubt", models.BooleanField(default=False)),
                ("run", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="gates.run")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="applications",
                        to="changesets.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("prefix", models.CharField(max_length=16)),
                ("scopes", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(null=True)),
                (
                    "environment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="changesets.environment",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="destination",
            constraint=models.UniqueConstraint(fields=("environment", "name"), name="one_destination_for_a_name"),
        ),
        migrations.AddConstraint(
            model_name="artifactupload",
            constraint=models.UniqueConstraint(fields=("environment", "tree"), name="one_upload_for_a_tree"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("environment", "group", "pattern"), name="one_grant"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("environment", "user"), name="one_role_for_a_user"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("environment", "group"), name="one_role_for_a_group"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", None), ("group", None), _connector="XOR"), name="user_or_group"
            ),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(fields=["state", "due_at"], name="outbox"),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(fields=["outcome", "environment"], name="resources_by_outcome"),
        ),
        migrations.AddConstraint(
            model_name="resource",
            constraint=models.UniqueConstraint(fields=("environment", "name", "kind"), name="one_resource"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(fields=["head"], name="revisions_by_head"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("change_set", "number"), name="one_revision_for_a_number"),
        ),
        migrations.AddIndex(
            model_name="changeset",
            index=models.Index(fields=["-updated_at"], name="change_sets_latest"),
        ),
        migrations.AddIndex(
            model_name="changeset",
            index=models.Index(fields=["state", "-updated_at"], name="change_sets_by_state"),
        ),
        migrations.AddIndex(
            model_name="changeset",
            index=models.Index(fields=["author", "-updated_at"], name="change_sets_by_author"),
        ),
        migrations.AddConstraint(
            model_name="changeset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["draft", "submitted", "approved"])),
                fields=("environment", "branch"),
                name="one_open_change_set_for_a_branch",
            ),
        ),
        migrations.RunPython(guard_audit_events),
    ]
