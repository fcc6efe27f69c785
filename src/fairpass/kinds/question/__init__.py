"""Questions about a repository, which an agent answers by reading it."""
