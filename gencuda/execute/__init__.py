"""Runs actions and plans within the slots and the memory that there are."""
