"""Turns what CMake would build into a manifest, as a person would write it."""
