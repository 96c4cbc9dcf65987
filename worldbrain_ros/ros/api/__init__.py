"""What the node offers: its services, its action and the topics that report on it."""
