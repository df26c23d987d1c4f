"""The spike: finding out by experiment how the system under test behaves."""
