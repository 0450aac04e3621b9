"""Reader studies without a database: design, timing, agreement statistics and exports."""
