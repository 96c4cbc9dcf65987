"""Rules on where the robot may go, from sensors, callers and the operator."""
