"""A real broker, a stand-in for a fleet's master, and the official VDA 5050 schemas."""
