"""The corpus, its readers and splits, and opening photos."""
