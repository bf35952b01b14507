"""`gencuda import cmake`: `cmake/` reads a project, `draft/` writes its manifest, and `check.py` compares them."""
