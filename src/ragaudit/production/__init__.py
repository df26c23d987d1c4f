"""Production logs: reading, storing, masking, checking and judging them."""
