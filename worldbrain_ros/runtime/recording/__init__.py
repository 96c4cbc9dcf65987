"""The journal's records of decisions: writing, reading and replaying them."""
