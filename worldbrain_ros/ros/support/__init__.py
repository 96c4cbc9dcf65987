"""Helpers over rclpy that the nodes share: QoS, parameters, liveness and the main loop."""
