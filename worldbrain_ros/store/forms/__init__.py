"""The JSON forms in which values are stored, declared apart from the live types."""
