"""The operator in the campaign: site rules, approvals and the hold, and their checks."""
