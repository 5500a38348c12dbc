"""Named fields: their patterns, the reading that those guide, and the rows that they make."""
