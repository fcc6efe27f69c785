"""Extracts the answer of a kind that grades prose, and not code."""

from fairpass.core.content import content_key
from fairpass.core.sample import UNFINISHED_REASONING, Attempt, Extraction
from fairpass.core.verdict import Reason, Verdict
from fairpass.scoring.blame import unusable
from fairpass.text.answers import Draft, final_answer


def prose_in(
    attempt: Attempt, repair: bool, most_characters: int, keeps_indentation: bool = False
) -> Extraction:
    """Return what an attempt says after its reasoning. `keeps_indentation` is about its first line."""
    said = final_answer(attempt.text) if repair else Draft(attempt.text)
    if said is None:
        return UNFINISHED_REASONING
    answer = said.code.lstrip("\n" if keeps_indentation else None).rstrip()
    if len(answer) > most_characters:
        problem = f"the answer is longer than {most_characters:,} characters"
        return Extraction("", failure=Verdict(Reason.OUTPUT_LIMIT, problem))
    if not answer:
        return unusable(attempt, Reason.NO_CODE, "there is no answer")
    return Extraction(answer, said.repairs, None, content_key(*answer.split()), attempt.cut_off)
