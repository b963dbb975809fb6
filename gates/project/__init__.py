"""A tree of files, or dbt artifacts, read into one `Project` value."""
