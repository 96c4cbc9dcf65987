"""Runs the fleet machine, stores its state, and takes in a master's messages."""
