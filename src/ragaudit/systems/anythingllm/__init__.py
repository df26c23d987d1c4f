"""AnythingLLM, provisioned from params.yaml and read back."""
