"""A simulated robot's 24 hours of jobs. docs/jobs.md has the method and the figures."""
