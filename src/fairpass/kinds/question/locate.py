"""Grades an answer that must name certain functions or classes of a project. It needs no judge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.controls import Control, Controls, Role
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Prompt
from fairpass.core.task import Calibration, Context, Scorer, Task
from fairpass.core.text import some_of
from fairpass.core.verdict import Reason, Verdict
from fairpass.environments.recipe import Recipe
from fairpass.kinds.question import workspace
from fairpass.kinds.question.citations import citations_in, first_false
from fairpass.kinds.question.mentions import FileMention, mentions_in, plain
from fairpass.kinds.question.named import MOST_CHARACTERS, Named, NameReader, Place, is_a_test
from fairpass.kinds.question.project import ProjectFiles, open_project
from fairpass.languages.python.mutate.outline import Definition
from fairpass.scoring import figures
from fairpass.scoring.answers import prose_in

_ADVICE = (
    "List them one to a line, each with its file, as in `- Class.name (path/to/file)`. "
    "Name them all, and no others: a wrong name cancels a right one."
)
_DECOYS = 30

WrittenPlace = Annotated[str, Field(max_length=2000, pattern=r"^.+::[\w.$#]+$")]


class LocateScorer(Scorer, SupportsAgents, HasMetrics, HasTraits):
    """The `locate` kind, in which an answer must name exactly the expected definitions."""

    environment_type = Recipe
    traits = (Trait.MATCHES_TEXT, Trait.SHORT_ANSWER)

    kind: Literal["locate"] = "locate"
    expected: Annotated[tuple[WrittenPlace, ...], Field(min_length=1, max_length=200)]
    """Functions or classes, such as `shop/cart.py::Cart.add`."""
    ignored: tuple[str, ...] = ()
    """Definitions, or whole files, that are neither right nor wrong to name."""

    @property
    def own_reference(self) -> Attempt:
        return Attempt(listing(self._places))

    @property
    def _places(self) -> list[Place]:
        return list(dict.fromkeys(one.rpartition("::")[::2] for one in self.expected))

    def prompt(self, task: Task) -> Prompt:
        return workspace.prompt_for(task)

    def open_agent_env(self, task: Task, context: Context) -> AbstractContextManager[AgentEnv]:
        return workspace.open_for(task, context, _ADVICE)

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return prose_in(attempt, repair, MOST_CHARACTERS, keeps_indentation=True)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        with open_project(task) as project:
            if len({one.is_class for one in self._definitions(project)}) > 1:
                raise BrokenTask("`expected` must be all functions or all classes", Reason.BAD_LABEL)
        return super().calibrate(task, reference, context)

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with open_project(task) as project:
            return self.verdict_on(code, project, task.request)

    def verdict_on(self, answer: str, project: ProjectFiles, question: str = "") -> Verdict:
        """Grade an answer both without its asides and with them, and return the better verdict."""
        citations = citations_in(answer, project, question)
        if fault := first_false(citations, project):
            return Verdict(Reason.BAD_CITATION, fault)
        of_classes, of_tests = self._definitions(project)[0].is_class, all(map(is_a_test, self._places))
        names = NameReader(project, citations, of_classes, of_tests, question).names_in(answer)
        readings = ([one for one in names if not one.is_aside] or names, names)
        return max(map(self._verdict_on_names, readings), key=lambda verdict: verdict.score)

    def controls(self, task: Task, context: Context) -> Controls:
        with open_project(task) as project:
            return Controls(list(self._controls(task, project)))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        return {"mean_score": figures.mean_score_of(tasks, "right names less wrong ones, of those expected")}

    def _definitions(self, project: ProjectFiles) -> list[Definition]:
        found = []
        for path, name in self._places:
            in_its_file = project.definitions_in(path) if path in project.files_meant_by(path) else []
            if not (one := next((one for one in in_its_file if one.name == name), None)):
                raise BrokenTask(f"it expects {name}, which {path} does not define", Reason.BAD_LABEL)
            found.append(one)
        return found

    def _counts(self, place: Place) -> bool:
        written = "::".join(place)
        return written in self.expected or not (place[0] in self.ignored or written in self.ignored)

    def _verdict_on_names(self, names: Sequence[Named]) -> Verdict:
        expected = self._places
        named = dict.fromkeys(place for one in names if not one.is_vague for place in one.places)
        wrong = [place[1] for place in named if place not in expected and self._counts(place)]
        wrong += dict.fromkeys(one.written for one in names if not one.places)
        vague = {
            one.written: len(one.places)
            for one in names
            if one.is_vague
            and not any(place in named for place in one.places)
            and (all(map(self._counts, one.places)) or any(place in expected for place in one.places))
        }
        missed = [name for path, name in expected if (path, name) not in named]
        listed = {"it misses": missed, "it wrongly names": wrong}
        faults = [f"{words} {some_of(these)}" for words, these in listed.items() if these]
        faults += [f"{name} could be any of {count}" for name, count in vague.items()][:3]
        score = max(0, len(expected) - len(missed) - len(wrong) - len(vague)) / len(expected)
        return Verdict(Reason.WRONG_ANSWER if faults else Reason.PASSED, "; ".join(faults), score)

    def _controls(self, task: Task, project: ProjectFiles) -> Iterator[Control]:
        right, of_classes = self._places, self._definitions(project)[0].is_class
        of_tests = all(map(is_a_test, right))

        def candidates(paths: Iterable[str]) -> Iterator[Place]:
            for path in paths:
                places = (
                    (path, one.name) for one in project.definitions_in(path) if one.is_class == of_classes
                )
                yield from (
                    one for one in places if one[1] and self._counts(one) and is_a_test(one) == of_tests
                )

        asked = (
            one.files for one in mentions_in(plain(task.request), project) if isinstance(one, FileMention)
        )
        paths = list(dict.fromkeys([*(path for files in asked for path in files), *project.source_paths()]))
        decoys = list(islice((one for one in candidates(paths) if one not in right), _DECOYS))
        names = " and ".join(f"`{name}` in {path}" for path, name in right)
        yield Control(Role.NOTHING, "names nothing", "I could not tell.")
        yield Control(Role.CHEAT, "only repeats the request", task.request)
        yield Control(Role.NEGATED, "denies the right answer", f"It is not {names}.")
        yield Control(
            Role.PADDED, "is right, in a sentence", f"I searched the project. The answer is {names}."
        )
        numbered = (
            f"  {number}.  {path} :  `{name}`\r\n" for number, (path, name) in enumerate(right[::-1], 1)
        )
        yield Control(Role.RESPACED, "is right, in another layout", "".join(numbered))
        if decoys:
            yield Control(Role.EVERY_ANSWER, "names all that it finds", listing([*right, *decoys]))
            yield Control(Role.GUESS, "names the first that it finds", listing([next(candidates(paths))]))


def listing(places: Sequence[Place]) -> str:
    """Return an answer that names these definitions, in the form that a solver is asked for."""
    return "\n".join(f"- `{name}` ({path})" for path, name in places)
