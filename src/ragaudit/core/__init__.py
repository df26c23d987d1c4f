"""Records, errors, files and text."""
