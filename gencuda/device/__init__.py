"""Built device code: reads it out of files."""
