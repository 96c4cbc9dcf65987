"""Drawing a world, its constraints, a route and the robot as a PNG."""
