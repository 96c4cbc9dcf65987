"""The handler of each operation, with its request and response types."""
