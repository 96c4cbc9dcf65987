"""Two simulated robots in one world, each with a brain of its own, judged by true positions."""
