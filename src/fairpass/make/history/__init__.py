"""`make history`: tasks from the commits that changed both code and tests."""
