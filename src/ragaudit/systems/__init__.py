"""The systems under test, and running them over cases."""
