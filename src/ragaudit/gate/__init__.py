"""The gate for CI: whether a change is demonstrably worse than a reference."""
