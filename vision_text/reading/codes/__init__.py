"""Reads located codes."""
