"""Reads a manifest: YAML with positions, into typed records."""
