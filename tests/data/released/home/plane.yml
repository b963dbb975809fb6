engines:
  duckdb: {}
  postgres:
    managed: true
sources:
  raw:
    files: data/raw
  hr:
    files: data/hr
