"""Patches to a repository. `validation` proves a task on this machine, and `judging` grades against that."""
