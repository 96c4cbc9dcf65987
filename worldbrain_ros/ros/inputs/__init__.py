"""What the node subscribes to: pose, battery, grids, density and the e-stop."""
