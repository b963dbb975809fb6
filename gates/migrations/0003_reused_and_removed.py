from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("gates", "0002_examples_due")]

    operations = [
        migrations.AddField("run", "question", models.CharField(blank=True, default="", max_length=64)),
        migrations.AddField("run", "data_read_at", models.DateTimeField(null=True)),
        migrations.AddField("run", "report_removed_at", models.DateTimeField(null=True)),
    ]
