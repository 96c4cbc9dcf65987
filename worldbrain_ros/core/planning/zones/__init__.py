"""Planning under site rules: the zones that a trip keeps out of, passes through, or leaves."""
