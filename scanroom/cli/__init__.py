"""The `scanroom` command, and the supervisor behind `run`."""
