"""What to change: diagnosing a system, and sweeping its settings."""
