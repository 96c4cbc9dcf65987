"""A job as a pure state machine, above missions. It starts one trip or action at a time."""
