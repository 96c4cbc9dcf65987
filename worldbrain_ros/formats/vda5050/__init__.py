"""VDA 5050, versions 2.0 and 2.1: reading a master's messages, and writing the robot's."""
