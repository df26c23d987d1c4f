"""Writing the `system` block of params.yaml from a curl command that works."""
