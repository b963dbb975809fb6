version: 1
dialect: portable
search_path:
- raw
- marts
