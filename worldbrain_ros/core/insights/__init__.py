"""Statistics over past missions. They answer questions, and never affect a decision."""
