"""The independent checker of bundles, plans and journals. It needs only the standard library."""
