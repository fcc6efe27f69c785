"""Say what code returns or prints, without running it."""
