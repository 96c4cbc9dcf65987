"""Shortest-path search over a world's edges. It knows costs, and nothing of rules."""
