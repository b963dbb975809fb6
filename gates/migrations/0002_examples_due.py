from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("gates", "0001_initial")]

    operations = [migrations.AddField("run", "examples_due", models.DateTimeField(default=timezone.now, null=True))]
