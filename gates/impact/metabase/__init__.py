"""What Metabase's dashboards read: taken from its API into a snapshot, and matched with a project when impact runs."""
