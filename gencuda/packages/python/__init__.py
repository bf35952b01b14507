"""Packages of the Python environment that runs gencuda. None of them is imported: torch alone would take seconds."""
