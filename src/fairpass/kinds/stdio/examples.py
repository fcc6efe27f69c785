"""Whether a request shows one of a program's tests as an example."""

_MOST_LINES_BETWEEN = 3


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def is_shown(input: str, output: str, request: list[str]) -> bool:
    """Its input, and soon after it its output, each as whole lines."""
    given, printed = lines_of(input), lines_of(output)
    ends = (
        start + len(given) for start in range(len(request)) if request[start : start + len(given)] == given
    )
    return bool(given and printed) and any(
        request[end + gap : end + gap + len(printed)] == printed
        for end in ends
        for gap in range(1, _MOST_LINES_BETWEEN + 1)
    )
