"""What the stages do: pins, staleness, importing and the next step."""
