"""One module for each route graph format."""
