"""The command line: thin commands over the API, imported only when they run."""
