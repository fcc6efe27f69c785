"""`make tests`: new inputs for function and stdio tasks, with the reference giving their answers."""
