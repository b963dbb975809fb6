# Where the data is, and which engines run the SQL. Paths are relative to this file.
engines:
  duckdb: {}
  postgres:
    managed: true
sources:
  raw:
    files: ../data/raw
