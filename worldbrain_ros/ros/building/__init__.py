"""The node in a building: Open-RMF's doors and lifts, the simulator's, and the change of map."""
