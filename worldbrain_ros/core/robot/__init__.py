"""Models of the robot and its sensors: battery gauge, occupancy filter and steering."""
