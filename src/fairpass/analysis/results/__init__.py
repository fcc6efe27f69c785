"""Many systems' results on the same tasks, and what they mean."""
