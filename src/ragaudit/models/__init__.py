"""Calling models: retries, limits, cache and budget."""
