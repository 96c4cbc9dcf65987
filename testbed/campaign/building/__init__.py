"""Shifts in a building: several floors, with doors, lifts and speed limits."""
