"""Finds and probes compilers and packages, and knows how each tool spells an argument."""
