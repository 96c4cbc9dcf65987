"""Seeded shifts of missions under faults and a hostile agent. docs/safety.md has the method."""
