"""What people read. Text from tasks, models and users is shown only through `terminal.plain`."""
