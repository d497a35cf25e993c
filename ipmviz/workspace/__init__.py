"""What the command line and the dashboard both call: ids and settings in, results out."""
