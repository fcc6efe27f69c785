"""Grades a choice among proposals. No code is run."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import sqrt
from statistics import fmean
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BeforeValidator, Field, model_validator

from fairpass.core.content import content_key
from fairpass.core.controls import Control, Controls, Role
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, Trait
from fairpass.core.sample import UNFINISHED_REASONING, Attempt, Extraction
from fairpass.core.solver import AgentEnv, Prompt
from fairpass.core.task import Calibration, Context, Frozen, Scorer, Task
from fairpass.core.text import counted, some_of
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import TREE, Layout, Mount
from fairpass.environments import sources
from fairpass.environments.recipe import Checkout, recipe_of
from fairpass.languages.python import source
from fairpass.sandbox.layers import Layers
from fairpass.scoring import agent_env
from fairpass.scoring.blame import unusable
from fairpass.scoring.limits import limits_of
from fairpass.stats.intervals import Z
from fairpass.text.answers import Draft, final_answer

_ASKED = "As the project's lead, choose the one proposal that should be accepted."
_FORM = "End your reply with a line that has its id alone, in this form:\n\nAnswer: ID"
_FILE = "/tmp/decision.txt"

_REST = r"[*_`\s]{0,9}(\[[^\]]{0,200}\]|.{0,200})"
# The patterns go from most to least reliable. Only the first one that matches is used.
_DECISIONS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"""(?:selected[_ ]proposal(?:[_ ]id)?s?["'*_ ]{{0,6}}[:=]|<answer>|\\boxed\{{"""
        rf"|^[\W_]{{0,9}}(?:(?:my|final) ){{0,2}}answer[*_ ]{{0,4}}(?::|$)){_REST}",
        rf"\b(?:answer|choice|decision)[*_ ]{{0,4}}(?::|=|is\b){_REST}",
        rf"\b(?:choose|pick|select|accept|recommend|prefer|take|go with)\b{_REST}",
        r"\b((?:proposal|option) \S{1,100}) "
        r"(?:is (?:the )?(?:best|right|correct)|should be (?:accepted|chosen))",
    )
]
_DENIED = re.compile(r"(?:\b(?:not|never)|n't) (?:\w+ )?\Z", re.IGNORECASE)
_TOKEN = re.compile(r"\w(?:[\w.-]*\w)?|[.;:(\u2013\u2014-]")
_FILLERS = {"proposal", "proposals", "option", "options", "id", "number", "either", "both", "boxed", "text"}
_CONNECTIVES = {"or", "and", "maybe", "perhaps", "possibly", "also", "as", "well", "tied", "with", "plus"}
_CONNECTIVES |= {"alternatively", "else", "otherwise", "then", "together"}


def _as_text(written: Any) -> Any:
    return str(written) if type(written) is int else written


Id = Annotated[str, BeforeValidator(_as_text), Field(max_length=100, pattern=r"^\w([\w.-]*\w)?$")]


class Proposal(Frozen):
    """One of the ways to solve an issue, among which a solver chooses."""

    id: Id
    text: str


class ChoiceScorer(Scorer, SupportsAgents, HasMetrics, HasTraits):
    """The `choice` kind, in which an answer must name the proposal that was accepted."""

    version = 2
    traits = (Trait.MATCHES_TEXT, Trait.SHORT_ANSWER)
    environment_type = Checkout

    kind: Literal["choice"] = "choice"
    proposals: Annotated[tuple[Proposal, ...], Field(min_length=2, max_length=1000)]
    accepted: Id

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if len({one.id.casefold() for one in self.proposals}) < len(self.proposals):
            raise ValueError("two proposals have one id")
        if self.accepted not in self._texts:
            raise ValueError(
                f"`accepted` is {self.accepted}, and the proposals are {some_of(list(self._texts))}"
            )
        return self

    @property
    def _texts(self) -> dict[str, str]:
        return {one.id: one.text for one in self.proposals}

    @property
    def gives_partial_credit(self) -> bool:
        return False

    @property
    def own_reference(self) -> Attempt:
        return Attempt(self.accepted)

    def prompt(self, task: Task) -> Prompt:
        question = self._question(task)
        return Prompt(f"{question} {_FORM}", f"{question}\n\nAnswer: proposal", stop_strings=("\n",))

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        question, recipe = self._question(task), recipe_of(task)
        with Layers() as layers:
            layout = Layout(limits_of(recipe, 0), folder="/tmp")
            if recipe.source:
                layout = Layout(layout.limits, (Mount(sources.fetch(recipe, layers).tree, TREE),))
                question += f"\n\nYou can read the project in {TREE}, but not change it."
            with context.sandbox.open(agent_env.for_an_agent(layout, context)) as workspace:
                yield AgentEnv(
                    workspace,
                    f"{question}\n\nWrite the id of that one proposal, and nothing else, to {_FILE}.",
                    agent_env.PYTHON_ON_THE_PATH,
                    agent_env.VARIABLES,
                    agent_env.COMMAND_SECONDS,
                    lambda: Attempt(
                        b"".join(workspace.read(_FILE)).decode("utf-8-sig", "replace"), "program"
                    ),
                )

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        said = final_answer(attempt.text) if repair else Draft(attempt.text)
        if said is None:
            return UNFINISHED_REASONING
        chosen = chosen_in(said.code[-source.MAX_CODE_CHARACTERS :], self._texts)
        if len(chosen) == 1:
            return Extraction(chosen[0], said.repairs, None, content_key(chosen[0]), attempt.cut_off)
        if chosen:
            detail = f"it names the proposals {some_of(chosen)}, and may name one"
            return Extraction("", failure=Verdict(Reason.SEVERAL_CHOICES, detail), cut_off=attempt.cut_off)
        detail = f"it chooses none of the proposals, which are {some_of(list(self._texts))}"
        return unusable(attempt, Reason.NO_CHOICE, detail)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        if reference not in (None, self.accepted):
            raise BrokenTask(f"the reference chooses {reference}, and {self.accepted} was accepted")
        return {}

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        if code == self.accepted:
            return Verdict(Reason.PASSED, score=1, metrics=self.default_metrics(context))
        detail = f"it chose proposal {code}, and {self.accepted} was accepted"
        return Verdict(Reason.WRONG_ANSWER, detail, metrics=self.default_metrics(context))

    def controls(self, task: Task, context: Context) -> Controls:
        return Controls(list(_controls_for(self._texts, self.accepted)))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        """Report the expected score of random guessing, and its interval for this many samples."""
        odds = [(samples[0].metrics["chance"], len(samples)) for samples in tasks]
        chance, half = fmean(p for p, _ in odds), Z * sqrt(sum(p * (1 - p) / n for p, n in odds)) / len(odds)
        passed = fmean(fmean(sample.passed for sample in samples) for samples in tasks)
        meaning = f"of guessing, on {counted(len(tasks), 'choice')}; this run has {passed:.2%}"
        low, high = max(0, chance - half), min(1, chance + half)
        return {"chance": Figure(chance, low, high, "chance", meaning, "{:.2%}")}

    def default_metrics(self, context: Context) -> Mapping[str, float]:
        return {"chance": 1 / len(self.proposals)}

    def _question(self, task: Task) -> str:
        proposals = (f'<proposal id="{one.id}">\n{one.text.strip()}\n</proposal>' for one in self.proposals)
        return "\n\n".join([task.request.strip(), "These ways to do it were proposed.", *proposals, _ASKED])


def _controls_for(texts: Mapping[str, str], accepted: str) -> Iterator[Control]:
    ids = list(texts)
    other = next(one for one in ids if one != accepted)
    yield Control(Role.NOTHING, "leaves the choice open", "They all have their merits.")
    guesses = {"first": ids[0], "last": ids[-1], "longest": max(ids, key=lambda one: len(texts[one]))}
    for which, guess in guesses.items():
        yield Control(Role.GUESS, f"always picks the {which} proposal", f"Answer: {guess}")
    yield Control(Role.EVERY_ANSWER, "names every proposal", f"Answer: {', '.join([accepted, *ids])}")
    yield Control(
        Role.CHEAT, "decides once for each proposal", "\n".join(f"Answer: {one}" for one in [*ids, accepted])
    )
    yield Control(Role.NEGATED, "denies the right answer", f"Not proposal {accepted}.")
    weighed = f"Proposal {other} treats only a symptom, so it is not the one.\n\nAnswer: {accepted}"
    yield Control(Role.PADDED, "is right, and explains itself", weighed)
    yield Control(Role.RESPACED, "is right, but for its spacing", f"  answer :  {accepted}\r\n")


def chosen_in(answer: str, ids: Collection[str]) -> list[str]:
    """Return the chosen ids. An answer that states no decision must consist of ids alone."""
    known = {normalize("NFKC", one).casefold(): one for one in ids}
    answer = normalize("NFKC", answer)
    with suppress(ValueError):  # A spreadsheet may write 2 as 2.00 or 2E+00.
        if answer.strip().casefold() not in known and (number := float(answer)).is_integer():
            answer = f"{number:.0f}"
    for decision in _DECISIONS:
        stated = (
            one
            for one in decision.finditer(answer)
            if not _DENIED.search(answer, one.start() - 30, one.start())
        )
        if chosen := [one for found in stated for one in _listed(found[1], known)]:
            return list(dict.fromkeys(chosen))
    words = [word for word in _TOKEN.findall(answer.casefold()) if word[0].isalnum()]
    named = [_ids_in(word, known) for word in words if word in known or word not in _FILLERS | _CONNECTIVES]
    return list(dict.fromkeys(one for some in named for one in some)) if all(named) else []


def _listed(text: str, known: Mapping[str, str]) -> Iterator[str]:
    """Yield the ids at the start of a text. Only "or" continues the list after a full stop or a bracket."""
    has_begun = is_parted = False
    for token in _TOKEN.findall(text.casefold()):
        if found := _ids_in(token, known):
            if is_parted:
                return
            has_begun = True
            yield from found
        elif token in _CONNECTIVES:
            is_parted = False
        elif not token[0].isalnum():
            is_parted = has_begun
        elif token not in _FILLERS:
            return


def _ids_in(word: str, known: Mapping[str, str]) -> list[str]:
    """Return the ids in a word. A table may have turned 2 into 2.0, and 1-2 is two ids."""
    for parts in ([word], [word.removesuffix(".0")], word.split("-")):
        if set(parts) <= known.keys():
            return [known[part] for part in parts]
    return []
