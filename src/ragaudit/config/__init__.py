"""Every settings model, and reading params.yaml."""
