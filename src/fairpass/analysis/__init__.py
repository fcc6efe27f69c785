"""What a run says: summaries and similarity."""
