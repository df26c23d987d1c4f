"""The folders under data/ that hold the dataset's events."""

DRAFT_EVENTS = "drafts"
REVIEW_EVENTS = "reviews"
SPLIT_EVENTS = "splits"
MEASUREMENT_EVENTS = "heldout_measurements"
