"""Configuring and refreshing a build, which the command line, the Python API and the build backend share."""
