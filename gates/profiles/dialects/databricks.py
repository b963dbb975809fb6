"""Databricks, whose SQL is Spark's in all that is known here. It runs on Spark, which lacks some of it."""

from dataclasses import replace

from gates.profiles.dialects import spark
from gates.profiles.profile import DbtAdapter

PROFILE = replace(spark.PROFILE, name="databricks", label="Databricks", runs_on_stand_in=True, dbt=DbtAdapter())
