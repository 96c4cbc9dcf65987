"""The graph of named places: its data, its names, and edits to it."""
