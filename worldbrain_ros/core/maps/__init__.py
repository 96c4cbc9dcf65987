"""Occupancy grids, and building a route graph from one."""
