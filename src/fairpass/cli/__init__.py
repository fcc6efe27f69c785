"""One module for each command: parse, call, print. Each imports the rest only when it runs."""
