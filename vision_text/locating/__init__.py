"""From a frame to the regions that are worth reading."""
