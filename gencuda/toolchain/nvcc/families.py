"""Families of arches that have the same instructions."""

AMPERE, BLACKWELL = ("80", "86", "89"), ("100", "120")
