"""The kinds of frame between the judge and the submission."""

# From the judge.
LOAD = b"l"
OPERATE = b"o"
CALL_EACH = b"e"

# From the submission.
RAISED = b"x"
CALL_BACK = b"b"
SECONDS = b"s"

# From either.
VALUE = b"v"
