"""Running the mission machine: feeding it, obeying it and recording it."""
