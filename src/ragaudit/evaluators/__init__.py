"""Evaluators: retrieval metrics, rules and judges."""
