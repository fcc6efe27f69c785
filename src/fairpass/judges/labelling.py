"""Decides what the labelling page shows and saves. The page never learns which system wrote an answer."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from fairpass.core.errors import InputError
from fairpass.core.text import printable
from fairpass.formats.rubric_writer import update_criteria
from fairpass.judges import votes
from fairpass.judges.criteria_edits import Row, row_of, with_edits
from fairpass.judges.label_store import LabelStore
from fairpass.judges.outputs import JudgedOutput
from fairpass.rubrics.scorer import RubricScorer
from fairpass.text import quoting
from fairpass.text.answers import answer_in

GRADES, VOTES = ("good", "bad"), ("a", "b", "tie", "neither")
_MOST_LISTED, _LONGEST_TITLE = 200, 80


class LabellingSession:
    """One person's session of grades or votes. An invalid request from the page raises InputError."""

    def __init__(
        self, outputs: Sequence[JudgedOutput], store: LabelStore, is_a_vote: bool, seed: int
    ) -> None:
        self.store, self._is_a_vote, rng = store, is_a_vote, Random(seed)
        if is_a_vote:
            store.set_systems(names := votes.lasting_names(outputs, store.systems()))
            named = [one._replace(system=names.get(one.source, one.system)) for one in outputs]
            items = votes.pairs_of(named, rng)
            store.rename_votes(list(votes.renamed(store.votes(), items)))
            for key, vote in store.votes().items():  # A vote is shown again as it was first shown.
                if key in items and items[key][0].system != vote["model_a"]:
                    items[key] = items[key][::-1]
        else:
            items = {one.key: (one,) for one in outputs}
        keys = rng.sample(list(items), len(items))
        places = {key: place for place, key in enumerate(store.queue())}
        self._items = {key: items[key] for key in sorted(keys, key=lambda key: places.get(key, len(places)))}
        store.drift()  # This reports a damaged criteria.toml before the page opens.

    def state(self, key: str | None = None) -> dict[str, Any]:
        """Return the page's state at this item, or else at the next item. Grades to revisit come first."""
        drift = self.store.drift()
        if self._is_a_vote:
            given = {key: vote["winner"] for key, vote in self.store.votes().items() if key in self._items}
            stale = {}
        else:
            given, stale = (
                {key: GRADES[not good] for key, good in grades.items() if key in self._items}
                for grades in (drift.standing, drift.to_revisit)
            )
        done = list(given)
        waiting = [*stale, *(one for one in self._items if one not in given and one not in stale)]
        key = key if key in self._items else next(iter(waiting), None)
        later = waiting[waiting.index(key) + 1 :] if key in waiting else waiting
        after = next(iter([*later, *(one for one in waiting if one != key)]), None)
        place = done.index(key) if key in given else len(done)
        listed = done[max(0, place - _MOST_LISTED) : place + _MOST_LISTED]
        return {
            "choices": VOTES if self._is_a_vote else GRADES,
            "criteria": list(map(row_of, self.store.criteria())),
            "version": drift.version,
            "done": len(done),
            "total": len(self._items),
            "to_revisit": len(stale),
            "regraded": drift.regraded,
            "flipped": drift.flipped,
            "item": key and self._shown(key) | {"given": given.get(key), "earlier": stale.get(key)},
            "saved": [{"key": one, "given": given[one], "title": self._title(one)} for one in listed],
            "before": done[place - 1] if place else None,
            "skip_to": done[place + 1] if place + 1 < len(done) else after,
            "after": after,
        }

    def choose(self, key: str, choice: str) -> None:
        if key not in self._items or choice not in (VOTES if self._is_a_vote else GRADES):
            raise InputError("there is no such output, or no such choice; load the page again")
        if self._is_a_vote:
            self.store.add_vote(key, votes.vote_on(self._items[key], choice))
        else:
            self.store.add_grades({key: choice == "good"})

    def edit_criteria(self, edits: Sequence[Mapping[str, Row]]) -> None:
        before = self.store.criteria()
        if (after := with_edits(before, edits)) == dict(enumerate(before)):
            return
        if before:
            update_criteria(after, self.store.criteria_file)
        else:
            self.store.set_criteria(list(after.values()))

    def _title(self, key: str) -> str:
        first = self._items[key][0]
        text = first.task.request or first.task.id if self._is_a_vote else first.text
        return printable(" ".join(text[: 4 * _LONGEST_TITLE].split())[:_LONGEST_TITLE])

    def _shown(self, key: str) -> dict[str, Any]:
        task = self._items[key][0].task
        questions = task.scorer.follow_up_requests if isinstance(task.scorer, RubricScorer) else []
        texts = [answer_in(one.text) for one in self._items[key]]
        request, *answers = (
            printable(quoting.within_limit(one))
            for one in ["\n\nThen: ".join([task.request, *questions]), *texts]
        )
        return {"key": key, "request": request, "answers": answers}
