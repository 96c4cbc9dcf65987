"""The mission machine under site rules: permission, speed limits, and leaving a closed zone."""
