"""Many slow calls, each made once: stored, shared, paced and retried."""
