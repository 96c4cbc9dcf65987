"""The revision of the decision logic, which every journal record names."""

REVISION = 7
"""Raise it whenever a planner or a machine gives another answer to the same inputs, wording aside.

Replay derives only records of this revision again. CONTRIBUTING.md has the steps.
"""
