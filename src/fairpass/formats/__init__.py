"""Reads and writes files. One module for each tool's format; `tasks`, `submissions` and `exports` choose."""
