"""From the text cascade's windows to lines."""
