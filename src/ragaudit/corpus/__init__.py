"""The documents: their text, their chunks, and finding evidence in them."""
