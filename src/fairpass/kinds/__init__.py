"""The kinds of task. Each is one folder and one line here."""

from fairpass.core.task import Scorer
from fairpass.kinds.fill.scorer import FillScorer
from fairpass.kinds.function.scorer import FunctionScorer
from fairpass.kinds.judged.scorer import JudgedScorer
from fairpass.kinds.prediction.scorer import PredictionScorer
from fairpass.kinds.question.scorer import QuestionScorer
from fairpass.kinds.repo.scorer import RepoScorer
from fairpass.kinds.stdio.scorer import StdioScorer

SCORERS: dict[str, type[Scorer]] = {
    "function": FunctionScorer,
    "stdio": StdioScorer,
    "repo": RepoScorer,
    "prediction": PredictionScorer,
    "fill": FillScorer,
    "judged": JudgedScorer,
    "question": QuestionScorer,
}
