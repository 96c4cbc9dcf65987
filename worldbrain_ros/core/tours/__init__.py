"""The order in which to serve stops, and where to charge. It knows matrices, and no graph."""
