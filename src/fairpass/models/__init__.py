"""Talks to models, and counts what that costs."""
