"""Stand-ins for Nav2, a Create 3 and turtlesim, and for missing interface packages."""
