"""Notes, failure modes and labels, and judges measured against them."""
