"""Turns the graph into files. The only place that escapes for the shell and for Ninja."""
