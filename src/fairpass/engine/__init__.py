"""A run from start to end: `intake` stores the input, `pool` shares it out, `trial` grades a sample."""
