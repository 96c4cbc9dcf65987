"""The table of operations that every interface serves, and what their handlers share."""
