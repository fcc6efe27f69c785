"""Finds the functions or classes that an answer names, whether it is a list, a table or prose.

A name that is denied does not count. One that is only part of an explanation is marked as an aside.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from fairpass.kinds.question.citations import Citation
from fairpass.kinds.question.mentions import FileMention, Stop, Word, mentions_in, plain
from fairpass.kinds.question.project import ProjectFiles, own_name
from fairpass.languages.python.mutate.outline import Definition
from fairpass.projects.protection import is_test_file
from fairpass.text.answers import Draft, between_answer_tags

MOST_CHARACTERS = 200_000

_CONCLUSION = re.compile(r"(?im)(?:^[#> _]{0,9}|(?<=\. ))(?:(?:my|final) ){0,2}answer[_ ]{0,4}(?::|$)")
_BULLET = re.compile(r"(?m)^( {0,40})(?:[*+\u2022-]|\d{1,4}[.)]) ")
_TITLE = re.compile(r"(?m)^(?:#{1,6} \*{0,2}|\*\*)(?:\d{1,4}[.)] |(?=`[\w.()]{1,200}`\*{0,2}(?: \(|\r?$)))")
_ITEM = re.compile(r"( *+)(?:[-+] |\|)")
_SPELLINGS = (
    (re.compile(r"(\.\w{1,4})::"), r"\1 "),
    (re.compile(r"\((\w{1,100})\)\."), r"\1."),
    (re.compile(r"(?<=\w)(?:::|#(?!L\d))(?=\w)"), "."),
    (re.compile(r"(?i)\bnot (?:only|just) "), ""),
    (re.compile(r"(?i)\b(?:no|nothing|any)\b[^.\n]{0,80}? (?:other than|except|apart from)\b"), "only"),
)
_VERB = (
    r"(?:call|invok|rais|throw|run|ran\b|execut|exercis|cover|reach|us(?:e|ing)|deriv|inherit|extend|implement"
    r"|subclass|answer)"
)
_CLAIM = re.compile(rf"(?i)\b{_VERB}")
_DENIAL = re.compile(
    rf"(?i)(?:\bnot|n['\u2019]t|\bnever|\bneither\b.{{1,200}}?) (?:\w{{1,20}} ){{0,2}}{_VERB}"
    r"|\b(?:do|does|is|are)(?: not|n['\u2019]t)\W{0,3}$|\bonly (?:mention|import|defin|catch|refer)"
)
_CONDITION = re.compile(r" (?:if|when|whenever|unless) ")
_RULED_OUT = re.compile(
    r"(?i)^[ +-]*(?:~~|[\u274c\u2717\u2718])|(?::| -) (?:no(?:,|\W{0,3}$)|"
    rf"(?:it )?(?:does not|doesn['\u2019]t|never) {_VERB}\w{{0,4}} it\b(?!.{{0,80}} (?:if|when|unless) ))"
)
_CELL_OF_NO = re.compile(r"(?i)\| {0,80}(?:no|\u274c|indirect\w{0,2}) {0,80}\|")
_ADDITION = re.compile(rf"(?i)\balso (?:directly )?{_VERB}\w{{0,4}} (?:it|directly)\b|\bso does\b")
_COMMENTARY = re.compile(
    r"(?i)\W{0,9}(?:notes?|caveats?|for (?:context|reference)|how (?:I|it|this)|methodology|verification)\b"
)
_INDIRECT = re.compile(r"(?i)\b(?:indirect|transitive)")
_ASKS_FOR_INDIRECT = re.compile(r"(?i)\b(?:indirect|transitive|through)")
_OUTSIDE_THE_PRODUCT = re.compile(r"(?:^|/)(?:tests?/|examples?/|docs?/|conftest\.py)")
_NEGATION = re.compile(r"(?i)\b(?:not|never|exclud\w*|left out|ruled out|ignor\w*)\b|n['\u2019]t\b")
_CLAUSE_END = re.compile(r";|,? \b(?:but|while|whereas|although|though)\b")
_END_OF_HEAD = re.compile(r":|(?<=[ `)])-|\u2192|=")
_LINE_NUMBER = re.compile(r":?L?\d+-?")
_DENYING = frozenset({"not", "nor", "unlike", "except", "excluding", "than"})
_EXPLAINING = frozenset(
    {"which", "where", "whose", "because", "since", "via", "through", "after", "before", "when"}
)
_JOINING = frozenset(
    {"and", "or", "by", "in", "from", "of", "at", "only", "also", "is", "are", "both", "plus"}
)
_NOUNS = frozenset({"function", "functions", "method", "methods", "class", "classes", "test", "tests", "the"})
_BEFORE_A_NAME = _JOINING | _NOUNS - {"the"}
_ORDINARY = (
    _JOINING | _NOUNS | _EXPLAINING | {"a", "it", "file", "path", "name", "line", "lines", "call", "calls"}
)

Place = tuple[str, str]
"""A definition's file, and its name with its owners."""


class Named(NamedTuple):
    """One name in an answer, with the definitions that it stands for."""

    written: str
    places: Sequence[Place]
    """They are none for a name that the project lacks."""
    is_vague: bool = False
    """Whether it means just one of its places, and does not say which."""
    is_aside: bool = False
    is_added: bool = False
    """Whether its sentence adds it to the others, as "it also calls it" does."""


class _Clause(NamedTuple):
    text: str
    tokens: Sequence[Word | FileMention]
    heading: Sequence[Word | FileMention]
    """What the lines above say of all the names below them, such as their file."""
    is_an_item: bool


class NameReader:
    """Reads the names of one kind of definition from an answer."""

    def __init__(
        self,
        project: ProjectFiles,
        citations: Sequence[Citation],
        of_classes: bool,
        of_tests: bool,
        question: str,
    ) -> None:
        self._asked = set(re.findall(r"\w+", question))
        self._wants_indirect = bool(_ASKS_FOR_INDIRECT.search(question))
        self._project, self._of_classes, self._of_tests = project, of_classes, of_tests
        self._cited = dict.fromkeys(one for cited in citations for one in self._definitions_at(cited))
        self._defined: dict[str, list[tuple[str, Definition]]] = {}

    def names_in(self, answer: str) -> list[Named]:
        """Return the names in the answer's conclusion, or else in all of it, or else the places it cites."""
        text = between_answer_tags(Draft(answer.replace("\t", "    "))).code
        text = plain(_TITLE.sub("+ ", _BULLET.sub(r"\1- ", text)))
        for spelling, replacement in _SPELLINGS:
            text = spelling.sub(replacement, text)
        for part in dict.fromkeys([_CONCLUSION.split(text)[-1], text]):
            pieces = part.split("```")
            for prose in dict.fromkeys(["\n".join(pieces[::2]), "\n".join(pieces)]):
                if found := self._names_in(prose):
                    return found
        cited = () if _NEGATION.search(text) else self._cited
        return [Named(one.name, [(path, one.name)]) for path, one in cited]

    def _names_in(self, text: str) -> list[Named]:
        """Return a text's names. If it has a list, those outside it or below its items are asides.

        An item starts with `+` if it was a section's title.
        """
        has_marks = bool(re.search(r"`\w", text))
        in_items, in_prose = list[Named](), list[Named]()
        heading: list[Word | FileMention] = []
        depth, is_denied, is_a_remark, has_a_title = None, False, False, False
        for line in filter(str.strip, text.split("\n")):
            item = _ITEM.match(line)
            clauses = list(self._clauses_in(line, heading, bool(item)))
            found = [one for clause in clauses for one in self._names_in_clause(clause, has_marks)]
            if is_a_title := line.startswith("+ "):
                has_a_title, depth = any(own_name(one.written) not in self._asked for one in found), None
            if not item or (is_a_title and not found):
                is_negated = bool(in_items and _NEGATION.search(line))
                is_denied = is_negated and bool(_NEGATION.search(re.sub(r"\([^()]*\)", "", line)))
                is_a_remark = is_negated or bool(_COMMENTARY.match(line)) or self._is_off_the_point(line)
                is_a_remark = is_a_remark and any(not one.is_aside for one in chain(in_items, in_prose))
                in_prose += found
                depth = None
            elif found and not is_denied:
                is_nested = depth is not None and len(item[1]) > depth
                is_aside = not is_a_title and (is_nested or is_a_remark or has_a_title)
                in_items += (one._replace(is_aside=one.is_aside or is_aside) for one in found)
                depth = depth if is_nested else len(item[1])
            if not found:
                tokens = [token for clause in clauses for token in clause.tokens][:40]
                has_a_file = any(isinstance(one, FileMention) for one in tokens)
                kept = [one for one in heading if isinstance(one, FileMention) and item and not has_a_file]
                heading = [*kept, *tokens]
        if any(not one.is_aside for one in in_items):
            in_prose = [one._replace(is_aside=one.is_aside or not one.is_added) for one in in_prose]
        return [*in_items, *in_prose]

    def _is_off_the_point(self, text: str) -> bool:
        return not self._wants_indirect and bool(_INDIRECT.search(text))

    def _clauses_in(
        self, line: str, heading: Sequence[Word | FileMention], is_an_item: bool
    ) -> Iterator[_Clause]:
        ends = [one.end for one in mentions_in(line, self._project) if isinstance(one, Stop)]
        sentences = [line[start:end] for start, end in zip([0, *ends], [*ends, len(line)], strict=True)]
        for text in [line] if is_an_item else (one for each in sentences for one in _CLAUSE_END.split(each)):
            # What follows an item's name may well deny something else.
            head = _END_OF_HEAD.split(text[2:].lstrip(" -"), 1)[0] if is_an_item else text
            if not (_DENIAL.search(_before_its_condition(head)) or (is_an_item and _RULED_OUT.search(text))):
                tokens = [
                    one for one in mentions_in(text, self._project) if isinstance(one, Word | FileMention)
                ]
                yield _Clause(text, tokens, heading, is_an_item)

    def _names_in_clause(self, clause: _Clause, has_marks: bool) -> Iterator[Named]:
        """Return a clause's names. `has_marks` is whether the answer puts its code in backticks."""
        text, context = clause.text, _Context(clause)
        found: list[Named] = []
        is_aside = is_denied = has_other_words = False
        brackets, end, previous = 0, 0, ""
        for token in clause.tokens:
            gap, end = text[end : token.start], token.end
            brackets = max(0, brackets + gap.count("(") - gap.count(")")) if found else 0
            if isinstance(token, FileMention):
                previous = ""
                continue
            word = token.text.lower()
            if found and clause.is_an_item and not brackets:
                is_aside |= bool(_END_OF_HEAD.search(_LINE_NUMBER.sub("", gap)))
            # A plain word, such as `parse`, is a name only where a list would have one.
            is_listed = not previous or bool(gap.strip()) or previous in _BEFORE_A_NAME
            opens_an_item = clause.is_an_item and not (previous or found)
            is_a_plain_name = is_listed and word not in _ORDINARY and (opens_an_item or not has_marks)
            is_a_plain_name |= opens_an_item and text[end : end + 2].rstrip() in ("", " (")
            names = list(self._names_of(token, context)) if token.is_code or is_a_plain_name else []
            if not names and token.is_code and is_listed and (found or clause.is_an_item):
                names = self._invented(token.text)
            if names:
                is_aside |= bool(found) and previous in ("calls", "invokes")  # It is what the first calls.
                found += (one._replace(is_aside=is_aside or brackets > 0) for one in names if not is_denied)
            elif word in _DENYING:
                is_denied = True
            elif word == "and" and not clause.is_an_item and "," in gap:
                is_aside = False
            elif word not in _JOINING | _NOUNS and not token.is_code and not brackets:
                is_denied, has_other_words = False, True
                is_aside |= bool(found) and (clause.is_an_item or word in _EXPLAINING)
            previous = "" if names else word
        is_a_claim = clause.is_an_item or not has_other_words or _CLAIM.search(text)
        is_added = bool(found and _ADDITION.search(text))
        if not (is_a_claim or is_added) or self._is_off_the_point(text) or _CELL_OF_NO.search(text):
            return (one._replace(is_aside=True) for one in found)
        return (one._replace(is_added=is_added) for one in found)

    def _names_of(self, word: Word, context: "_Context") -> Iterator[Named]:
        for written in re.split(r"[/+]", word.text):
            *owners, name = written.split(".")
            if not (candidates := self._defined_as(name)):
                continue
            qualified = [one for one in candidates if _is_spelled(owners, *one)]
            if not qualified and any(one.is_class for _, one in self._project.defined_as(owners[-1])):
                yield Named(written, [])  # It is given to a class that does not have it.
                continue
            places, is_said = self._narrowed(qualified or candidates, written, context)
            yield Named(written, places, len(places) > 1 and not is_said)

    def _narrowed(
        self, candidates: Sequence[tuple[str, Definition]], written: str, context: "_Context"
    ) -> tuple[list[Place], bool]:
        """Return the definitions that fit the words around a name, and whether each is singled out."""

        def has_its_owner_named(path: str, one: Definition) -> bool:
            return own_name(one.name.rpartition(".")[0]) in context.words

        preferences: list[Callable[[str, Definition], bool]] = [
            lambda path, one: path in context.files,
            has_its_owner_named,
            lambda path, one: (path, one) in self._cited,
        ]
        if not self._of_tests:
            preferences += [
                lambda path, one: not (is_test_file(path) or _OUTSIDE_THE_PRODUCT.search(path)),
                lambda path, one: one.name == written,
            ]
        for fits in preferences:
            if len(candidates) > 1:
                candidates = [one for one in candidates if fits(*one)] or candidates
        places = list(dict.fromkeys((path, one.name) for path, one in candidates))
        by_file = len({path for path, _ in places if path in context.files}) == len(places)
        return places, by_file or all(has_its_owner_named(*one) for one in candidates)

    def _defined_as(self, name: str) -> list[tuple[str, Definition]]:
        if name not in self._defined:
            found = (one for one in self._project.defined_as(name) if one[1].is_class == self._of_classes)
            found = (one for one in found if name.startswith("test") or not self._of_tests)
            # A constructor has its class's name, and a mention of the class does not mean it.
            self._defined[name] = [one for one in found if not f".{one[1].name}".endswith(f".{name}.{name}")]
        return self._defined[name]

    def _invented(self, written: str) -> list[Named]:
        name = own_name(written)
        return [Named(written, [])] * (name.isidentifier() and not self._project.code_with(name))

    def _definitions_at(self, citation: Citation) -> Iterator[tuple[str, Definition]]:
        path = citation.path
        for one in self._project.definitions_in(path) if path in self._project.files_meant_by(path) else ():
            if one.is_class == self._of_classes and citation.overlaps(Citation(path, one.first, one.last)):
                yield path, one


class _Context:
    """The files and the words that stand near a name, which may tell it from others of its spelling."""

    def __init__(self, clause: _Clause) -> None:
        own, above = (
            {path for one in tokens if isinstance(one, FileMention) for path in one.files}
            for tokens in (clause.tokens, clause.heading)
        )
        self.files = own or above
        self.words = {one.text for one in (*clause.tokens, *clause.heading) if isinstance(one, Word)}


def _before_its_condition(clause: str) -> str:
    """Drop an ending such as "if the URL does not use TLS", which denies nothing about the names before."""
    condition = _CONDITION.search(clause)
    return (
        clause[: condition.start()] if condition and _CLAIM.search(clause, 0, condition.start()) else clause
    )


def is_a_test(place: Place) -> bool:
    return is_test_file(place[0]) and own_name(place[1]).startswith("test")


def _is_spelled(owners: Sequence[str], path: str, definition: Definition) -> bool:
    """Tell whether a name's prefix fits a definition: its classes, after any of its modules."""
    own = definition.name.split(".")[:-1]
    shared = min(len(own), len(owners))
    modules = set(re.split(r"[/.]", path))
    if shared and owners[-shared:] != own[-shared:]:
        return False
    return len(owners) == shared or owners[len(owners) - shared - 1] in modules
