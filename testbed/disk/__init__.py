"""Scenes that measure how fast a state folder grows, for tests and benchmarks."""
