"""dbt's artifacts, read into the same `Project` as native files. No Jinja is ever run."""
