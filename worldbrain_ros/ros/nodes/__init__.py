"""One module for each ROS executable."""
