"""The build as edges that hold argument lists. No shell or Ninja syntax, and no I/O."""
