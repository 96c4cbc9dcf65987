"""What moves the robot: a waypoint follower or Nav2 along a leg, and a docking server."""
