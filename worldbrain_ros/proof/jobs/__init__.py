"""The checks of what is claimed about jobs: their tours, their records and their reactions."""
