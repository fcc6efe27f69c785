"""Write the one line that is missing from a program."""
