"""Actions and traces as plain data, and the one check of whether a result is still good."""
