"""Cases: planned, drafted, checked, reviewed and split."""
