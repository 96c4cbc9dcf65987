"""Doors, lifts and speed limits: where they lie on the graph, and what their states allow."""
