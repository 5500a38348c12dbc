"""Locates codes."""
