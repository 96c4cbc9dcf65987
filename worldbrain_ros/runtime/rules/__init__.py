"""The site rules of a running brain: where they are kept, and how callers see them."""
