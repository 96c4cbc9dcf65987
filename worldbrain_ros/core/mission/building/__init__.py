"""The mission machine in a building: passing doors, riding lifts, and changing floor."""
