"""Short tasks, each made from a task that is already loaded. None is returned where that cannot be done."""

from collections.abc import Callable

from fairpass.core.task import Context, Task
from fairpass.scenarios import fill, prediction, repair

Scenario = Callable[[Task, Context], Task | None]

REPAIR = "repair"
SCENARIOS: dict[str, Scenario] = {
    REPAIR: repair.with_examples,
    "execution": prediction.execution,
    "test-output": prediction.test_output,
    "fill": fill.line,
}
