"""The types, errors and geometry that every other package shares."""
