assets:
- name: marts.by_channel
  sql: by_channel.sql
