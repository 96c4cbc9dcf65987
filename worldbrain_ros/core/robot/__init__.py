"""Models of the robot and its sensors: pose, battery gauge, dock, occupancy filter and steering."""
