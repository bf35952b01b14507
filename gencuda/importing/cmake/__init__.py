"""Runs CMake on a project, and reads what it would build."""
