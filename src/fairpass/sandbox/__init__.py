"""Runs foreign code. `backends.choose` picks the isolation; `guest/` is what runs inside."""
