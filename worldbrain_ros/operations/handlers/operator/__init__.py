"""The operations that put a person in charge: the hold, site rules and approvals."""
