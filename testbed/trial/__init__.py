"""A model carries out plain-word requests on a simulated robot, with only the tool list."""
