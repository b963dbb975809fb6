- id: redline
  name: Redline gates
  description: Run the four gates, impact and policy on what differs from the main branch.
  entry: rl check --exit-by-verdict
  language: python
  pass_filenames: false
  require_serial: true
  # pre-commit lists no deleted file, so a filter by name would skip a commit that only deletes or renames.
  always_run: true
