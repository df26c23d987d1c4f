"""Testing the evals by breaking the system and its traces on purpose."""
