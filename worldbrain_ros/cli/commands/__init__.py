"""One module for each subcommand of `worldbrain`."""
