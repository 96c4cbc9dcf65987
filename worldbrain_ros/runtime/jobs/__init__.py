"""Running the job machine: feeding it, obeying it, recording it and showing it."""
