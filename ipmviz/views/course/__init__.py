"""Where in the code and when, for a log with sites."""
