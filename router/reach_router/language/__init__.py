"""Text, words and the per-language tables."""
