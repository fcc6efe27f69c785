"""Statistics on plain numbers. Knows nothing of tasks."""
