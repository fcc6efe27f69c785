"""Words a benchmark's plan and its outcome, for the terminal and for the page."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console

from fairpass.benchmark.candidates import Candidate
from fairpass.benchmark.outcome import BUGS, HISTORY, Outcome
from fairpass.benchmark.rounds import Ending
from fairpass.benchmark.standings import Lead, Standing, Standings
from fairpass.core.text import counted, some_of
from fairpass.report import figures
from fairpass.report.terminal import print_heading, print_lines, print_warnings, table_of
from fairpass.stats.sequential import MARGIN

_HALF_A_CENT = 0.005
_ENDINGS = {
    Ending.SETTLED: "It stopped because the answer is clear.",
    Ending.BUDGET: "It stopped because the budget would not cover another task. A larger `--budget` goes on.",
    Ending.COUNT: "It stopped after as many tasks as were asked for. A larger `--count` goes on.",
    Ending.NO_MORE_TASKS: "It stopped because the repository gives no more tasks. New commits may add some.",
    Ending.ERRORS: "It stopped because an agent had three errors in a row. Repeat the command to try again.",
    Ending.DRY_RUN: "No model was called. Leave out `--dry-run` to run the agents.",
    Ending.INTERRUPTED: "It was interrupted. Repeat the command to go on.",
}


def plan_for(candidates: Sequence[Candidate], tasks: int, budget: float, spent: float) -> Iterator[str]:
    """Say what is about to be done, and what it can cost."""
    names = some_of([one.name for one in candidates], len(candidates))
    yield f"comparing {names} on up to {counted(tasks, 'task')}, and any from new commits"
    yield from dict.fromkeys(map(_price_of, candidates))
    earlier = f", after {figures.price(spent)} so far" if spent else ""
    yield f"this will spend at most {figures.dollars(max(0, budget - spent))}{earlier}; making tasks is free"


def progress_line(standings: Standings, spent: float, budget: float) -> str:
    money = f"{figures.price(spent)} of {figures.dollars(budget)} is spent"
    if not (tasks := len(standings.compared)):
        return f"no task has been finished by every agent; {money}"
    solved = ", ".join(f"{one.name} {one.solved}" for one in standings.ranking)
    each = figures.price(_dollars_for_a_task(standings.ranking, tasks))
    return f"solved of {counted(tasks, 'task')}: {solved}; {money}, at {each} a task"


def headline_of(outcome: Outcome) -> str:
    if outcome.wins_by_flagged_passes:
        return f"{outcome.winner} passes more, but its lead rests on passes that are flagged as hacks."
    if outcome.winner:
        return f"{outcome.winner} solves more."
    if not outcome.leads:
        is_dry = outcome.ending == Ending.DRY_RUN
        return "The tasks are ready." if is_dry else "No task has been finished by every agent."
    if not outcome.ranking[0].solved:
        return "No agent has solved a task."
    leader, rivals = outcome.ranking[0].name, some_of([one.over for one in outcome.leads if not one.is_clear])
    if outcome.more_tasks == 0:
        return f"{leader} and {rivals} solve about as many, to within {MARGIN * 100:.0f} points."
    if outcome.leads[0].wins == outcome.leads[0].losses:
        return f"{leader} and {outcome.leads[0].over} are level so far."
    return f"{leader} is ahead of {rivals} so far, but that could be chance."


def evidence_of(outcome: Outcome) -> Iterator[str]:
    """Say how sure each lead is, what a solved task costs, and what would settle the question."""
    for lead in outcome.leads:
        yield _about_a_lead(outcome.ranking[0].name, lead)
    costs = {one.name: cost for one in outcome.ranking if (cost := one.dollars_per_solved) is not None}
    if len(set(map(figures.price, costs.values()))) > 1:
        cheapest = min(costs, key=costs.__getitem__)
        yield f"{cheapest} has been the cheapest, at {figures.price(costs[cheapest])} for each solved task."
    if more := outcome.more_tasks:
        cost = more * _dollars_for_a_task(outcome.ranking, outcome.compared)
        price = f", for about {figures.price(cost)}" if cost else ""
        yield f"If these rates hold, about {counted(more, 'more task')} would settle it{price}."


def about_the_tasks(outcome: Outcome) -> Iterator[str]:
    real, planted = counted(outcome.made[HISTORY], "sound task"), outcome.made[BUGS]
    made = f"{real} from commits and {planted:,} from planted bugs"
    yield f"The repository has given {made}. The agents are compared on {outcome.compared:,}."
    if flaws := ", ".join(f"{count:,} for `{flaw}`" for flaw, count in outcome.flaws.items()):
        yield f"The audit left out {flaws}."


def about_the_end(outcome: Outcome) -> Iterator[str]:
    if outcome.budget:
        yield f"It has spent {figures.price(outcome.spent)} of {figures.dollars(outcome.budget)}."
        if (rest := outcome.spent - sum(one.dollars for one in outcome.ranking)) >= _HALF_A_CENT:
            yield f"Of that, {figures.price(rest)} went on attempts that are not in the comparison."
    yield _ENDINGS[outcome.ending]


def costs_of(one: Standing) -> dict[str, str]:
    dollars, seconds = one.dollars_per_solved, one.seconds_per_solved
    return {
        "cost per solved": "-" if dollars is None else figures.price(dollars),
        "time per solved": "-" if seconds is None else figures.duration(seconds),
        "cost in all": figures.price(one.dollars),
    }


def print_benchmark(terminal: Console, outcome: Outcome, page: Path | None) -> None:
    print_heading(terminal, headline_of(outcome))
    rows = [
        {"agent": one.name, "solved": f"{one.solved:,} of {outcome.compared:,}"}
        | {"share (95% interval)": figures.with_span(one.score), **costs_of(one)}
        for one in outcome.ranking
    ]
    if rows:
        terminal.print(table_of(rows, left=["agent"]))
        print_lines(terminal, "", *evidence_of(outcome), "")
    print_lines(terminal, *about_the_tasks(outcome), " ".join(about_the_end(outcome)))
    print_warnings(terminal, outcome.warnings)
    print_lines(terminal, f"The page is in {page}" if page else f"The tasks are in {outcome.out}")


def _about_a_lead(leader: str, lead: Lead) -> str:
    said = (
        f"{leader} solved {counted(lead.wins, 'task')} that {lead.over} did not, and the reverse happened on "
        f"{lead.losses:,}. The difference is {figures.points(lead.difference.value)} percentage points, "
        f"with a 95% interval of {figures.span_in_points(lead.difference)}."
    )
    if lead.wins == lead.losses:
        return said
    if lead.p >= 1:
        return f"{said} Equal agents often differ so much."
    chance = math.ceil(lead.p * 1000) / 1000
    return f"{said} The chance that an equal agent ever leads {lead.over} so clearly is at most {chance:.1%}."


def _dollars_for_a_task(ranking: Sequence[Standing], tasks: int) -> float:
    return sum(one.dollars for one in ranking) / tasks


def _price_of(candidate: Candidate) -> str:
    model = candidate.model_as_given
    if not (rates := candidate.rates):
        flag = f"--model-price {model}=IN,OUT"
        return f"{model} has no list price, so its endpoint must report costs, or you must give {flag}"
    return "{} costs {} for a million tokens in, and {} out".format(model, *map(figures.dollars, rates))
