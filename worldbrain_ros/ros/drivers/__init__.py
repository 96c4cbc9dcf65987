"""What moves the robot along a leg: a waypoint follower, or Nav2."""
