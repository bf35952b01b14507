"""Turns manifests into resolved targets: subprojects, options, conditions, globs and dependencies."""
