"""Runs the actions that the operator declares: services, ROS actions and topics."""
