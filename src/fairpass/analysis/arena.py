"""Rates systems from votes between two answers, controlling for position, length and latency."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from fairpass.core.errors import InputError
from fairpass.core.results_arguments import VOTE_EFFECTS
from fairpass.core.text import counted, some_of
from fairpass.formats.io.tables import Spellings, about_spellings
from fairpass.formats.results.votes import ArenaVote
from fairpass.stats import ratings
from fairpass.stats.arrays import Floats, Integers
from fairpass.stats.intervals import Estimate, around, wilson
from fairpass.stats.paired import LEVEL, holm, ranks_allowed

MOST_SYSTEMS = 2000
_CENTRE, _POINTS_IN_A_LOGIT = 1000, 400 / math.log(10)
_TWICE_AS_MUCH = (2 - 1) / (2 + 1)
_MAX_BINS, _MIN_BIN_SIZE = 6, 20
# The columns of the table of votes. Each constant names a pair of columns, except for the last two.
_SYSTEMS, _WINS, _ACCEPTED, _LENGTHS, _LATENCIES = (slice(start, start + 2) for start in range(0, 10, 2))
_WAIT, _VOTER = 10, 11


@dataclass(frozen=True)
class ArenaStanding:
    """One system's votes, win rate and range of possible ranks."""

    name: str
    votes: int
    win_rate: Estimate
    rank: Mapping[str, int]


@dataclass(frozen=True)
class Acceptance:
    """The rate at which voters accepted the answers that took from `least` to `most` seconds."""

    least: float
    most: float
    answers: int
    rate: Estimate


@dataclass(frozen=True)
class Arena:
    """The ratings of the systems, and the biases that were measured with them."""

    systems: Mapping[str, Estimate]
    standings: Sequence[ArenaStanding]
    votes: int
    first_wins: Estimate | None
    position_bias: Estimate | None
    effects: Mapping[str, Estimate]
    """The rating points gained by being first, twice as long or twice as slow as the other answer."""
    acceptance: Sequence[Acceptance]
    warnings: Sequence[str]


def rate(votes: Iterable[ArenaVote], controls: Sequence[str] = VOTE_EFFECTS) -> Arena:
    spellings = Spellings()
    names, all_votes = _tabulated(votes, spellings)
    rows = all_votes[(np.ptp(all_votes[:, _SYSTEMS], 1) > 0) & (all_votes[:, _WINS].sum(1) > 0)]
    if not len(rows):
        raise InputError("no vote chooses between two different systems")
    present, sides = np.unique(rows[:, _SYSTEMS].astype(np.intp), return_inverse=True)
    names, won = [names[one] for one in present], rows[:, _WINS][:, 0]
    first, second = sides.reshape(-1, 2).T
    _check_connected(names, first, second)
    warnings = about_spellings(spellings.merged, "system")
    if unrated := len(all_votes) - len(rows):
        warnings.append(
            f"Not rated: {counted(unrated, 'vote')} for neither, or with one system on both sides."
        )
    leads = {
        "position": np.ones(len(rows)),
        "length": _lead(rows[:, _LENGTHS]),
        "latency": _lead(rows[:, _LATENCIES]),
    }
    used: dict[str, Floats] = {}
    for name in (name for name in controls if leads[name].any()):
        if ratings.is_confounded(first, second, len(names), np.transpose([*used.values(), leads[name]])):
            warnings.append(
                f"In these votes {name} cannot be told from the systems themselves, so it is not controlled."
            )
        else:
            used[name] = leads[name]
    controlled = np.reshape([*used.values()], (-1, len(rows))).T
    fitted = ratings.fit(first, second, len(names), controlled, won)
    voters = np.unique(rows[:, _VOTER], return_inverse=True)[1]
    values, covariance, _ = ratings.widened(fitted, first, second, controlled, won, voters)
    errors = np.sqrt(np.diag(covariance))

    def in_points(number: int, unit: float = 1, centre: float = 0) -> Estimate:
        value, error = (one[number] * unit * _POINTS_IN_A_LOGIT for one in (values, errors))
        return around(centre + value, error)

    effects = {
        name: in_points(number, 1 if name == "position" else _TWICE_AS_MUCH)
        for number, name in enumerate(used, len(names))
    }
    games = np.bincount(first, minlength=len(names)) + np.bincount(second, minlength=len(names))
    wins = np.bincount(first, won, len(names)) + np.bincount(second, 1 - won, len(names))
    if extreme := [names[one] for one in np.flatnonzero((wins == 0) | (wins == games))]:
        warnings.append(
            f"These never lost or never won, so their ratings rest on the prior: {some_of(extreme)}."
        )
    order, ranks = np.argsort(-values[: len(names)], kind="stable"), _ranks(values[: len(names)], covariance)
    decided, bias = won[won != 0.5], effects.get("position")
    return Arena(
        {names[one]: in_points(one, centre=_CENTRE) for one in order},
        [
            ArenaStanding(names[one], int(games[one]), _rate(wins[one], games[one]), ranks[one])
            for one in order
        ],
        len(rows),
        _rate(decided.sum(), len(decided)) if len(decided) else None,
        bias and Estimate(*expit(np.array([bias.value, bias.low, bias.high]) / _POINTS_IN_A_LOGIT).tolist()),
        effects,
        list(_acceptance(all_votes)),
        warnings,
    )


def _tabulated(votes: Iterable[ArenaVote], spellings: Spellings) -> tuple[list[str], Floats]:
    numbers, voters, rows = dict[str, int](), dict[str, int](), array("d")
    for place, vote in enumerate(votes):
        wins, accepted = vote.choice.value
        rows.extend([numbers.setdefault(spellings.first_of(name), len(numbers)) for name in vote.systems])
        rows.extend((*wins, *accepted, *vote.lengths, *vote.latencies, vote.wait))
        rows.append(voters.setdefault(vote.voter, place) if vote.voter else place)
        if len(numbers) > MOST_SYSTEMS:
            raise InputError(f"the votes name more than {MOST_SYSTEMS:,} systems")
    return list(numbers), np.array(rows).reshape(-1, _VOTER + 1)


def _check_connected(names: Sequence[str], first: Integers, second: Integers) -> None:
    components = ratings.components(first, second, len(names))
    if components.max():
        groups = (
            some_of([names[one] for one in np.flatnonzero(components == component).tolist()], 6)
            for component in range(components.max() + 1)
        )
        raise InputError(
            f"these {components.max() + 1} groups of systems never meet, so no one scale can rate them: "
            f"{some_of([f'({group})' for group in groups], 6)}. "
            "Add votes between the groups, or rate each alone"
        )


def _lead(pairs: Floats) -> Floats:
    """Return (first - second) / (first + second), or 0 where either is unknown."""
    total = pairs.sum(1)
    return np.asarray(np.divide(pairs[:, 0] - pairs[:, 1], total, np.zeros(len(total)), where=total > 0))


def _rate(wins: float, games: float) -> Estimate:
    return wilson(float(wins / games), float(games))


def _ranks(strengths: Floats, covariance: Floats) -> list[dict[str, int]]:
    a, b = np.triu_indices(len(strengths), 1)
    z = (strengths[a] - strengths[b]) / np.sqrt(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
    differ = holm(2 * ndtr(-np.abs(z))) < LEVEL
    return ranks_allowed(np.where(z > 0, a, b)[differ], np.where(z > 0, b, a)[differ], len(strengths))


def _acceptance(votes: Floats) -> Iterator[Acceptance]:
    """Yield the acceptance rate for each range of latencies.

    If only the latency of a whole pair is known, a pair counts as accepted when either answer was.
    """
    seconds, taken = votes[:, _LATENCIES].ravel(), votes[:, _ACCEPTED].ravel()
    if np.isnan(seconds).all():
        seconds, taken = votes[:, _WAIT], votes[:, _ACCEPTED].sum(1)
    seconds, taken = seconds[~np.isnan(seconds)], taken[~np.isnan(seconds)]
    if not len(seconds):
        return
    count = min(_MAX_BINS, max(1, len(seconds) // _MIN_BIN_SIZE))
    bins = np.digitize(seconds, np.quantile(seconds, np.arange(1, count) / count), True)
    for within in (bins == number for number in np.unique(bins)):
        times = seconds[within]
        yield Acceptance(
            float(times.min()), float(times.max()), len(times), _rate(taken[within].sum(), len(times))
        )
