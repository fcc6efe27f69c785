"""Answers that no test can grade, held to a rubric."""
