"""Tasks whose tests call a function, or use a class, that the submission defines."""
