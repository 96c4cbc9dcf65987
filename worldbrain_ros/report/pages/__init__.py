"""Self-contained HTML pages for an audit or a mission."""
