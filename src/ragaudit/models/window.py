"""Some servers drop what does not fit of a prompt, and answer as if nothing had happened.

The only sign is the count of tokens read. A cut prompt fills the context window, or half of it plus the few
tokens that Ollama keeps from the start.
"""

# The chat template and the schema count as input too.
OVERHEAD_TOKENS = 500
# Bytes for each token read: English has about 4, few texts have over 6, and none has 12.
_UNUSUAL, _IMPOSSIBLE = 6, 12
# Ollama's `num_keep` is 4, or 24 for some models, and it adds half of that.
_MOST_KEPT = 16


def _at_a_usual_window(read: int) -> bool:
    return read > 500 and (read + 1) % 512 <= 4


def surely_cut(size: int, read: int) -> bool:
    """`size` bytes were sent, and `read` tokens were counted."""
    return size > read * _IMPOSSIBLE and _at_a_usual_window(read)


def perhaps_cut(size: int, read: int, window: int | None, is_ollama: bool) -> bool:
    """Whether the count is what a cut would leave, though a whole prompt might have it by chance."""
    if not is_ollama and size <= read * _UNUSUAL:
        return False
    at_half = window is not None and 0 <= read - window // 2 <= _MOST_KEPT
    if is_ollama and window:
        # No tokenizer makes more than a token of a byte.
        return at_half and size + min(OVERHEAD_TOKENS, window // 4) >= window
    return at_half or _at_a_usual_window(read)
