"""Answers a manifest's `checks` by running the compiler."""
