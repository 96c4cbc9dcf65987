"""The hash-chained journal, with its archives and its export."""
