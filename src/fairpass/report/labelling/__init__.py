"""The page on which a person grades, and its server."""
