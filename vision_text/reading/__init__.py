"""From regions to detections, through the readers."""
