"""The rig of `make test-nav2`: Nav2's own servers on its loopback simulator."""
