"""Networks and losses that several models use."""
