"""Identities, votes and events across frames."""
