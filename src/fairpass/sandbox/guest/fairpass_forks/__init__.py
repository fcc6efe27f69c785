"""Runs a project's pytest tests on one edit after another, within the project's own Python.

root            has imported pytest, and none of the project; takes jobs, and puts each one's files in place
  cold fork     imports the project and collects its tests anew
  collector     has imported the project and collected its tests, once
    warm fork   swaps one function's code for the edited one, and runs some tests
"""
