"""Built device code: reads it out of files, and links it at run time."""
