"""Tasks whose submission is a program that reads standard input and writes standard output."""
