"""Lists of places without edges: tables, YAML and JSON. Start at `load.py`."""
