"""Finds out what a compile or a link really depends on, beyond what its command says."""
