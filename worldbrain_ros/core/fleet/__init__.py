"""Working under a fleet's master: a machine above missions, for its orders and its actions."""
