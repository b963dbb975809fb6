"""The second half of a dry run: the edited models with their readers and tests, before and after the change."""
