"""Chooses a build's tests, shares the cores and GPUs among them, and runs them."""
