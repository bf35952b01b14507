"""Manifests for projects that have none.

From CMake: `cmake/` reads a project, `draft/` writes its manifest, and `check.py` compares them. From sources alone:
`guess.py`.
"""
