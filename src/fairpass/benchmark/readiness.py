"""Finds what would stop a candidate, at no cost, and before minutes are spent on making tasks."""

import logging
import os
import re
import shutil
from collections.abc import Sequence

from fairpass.agents.install import completed
from fairpass.agents.spec import built_in
from fairpass.benchmark.candidates import Candidate
from fairpass.core.errors import InputError
from fairpass.engine.agent_choice import AgentChoice
from fairpass.engine.settings import GradingOptions
from fairpass.engine.solver_config import SHELL
from fairpass.environments.folders import is_run
from fairpass.models.client import ModelConfig
from fairpass.models.providers import PROVIDERS
from fairpass.sandbox import backends
from fairpass.sandbox.client import WarmSandbox
from fairpass.sandbox.layers import Layers

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

log = logging.getLogger("fairpass")


def require_known_agent(candidate: Candidate) -> None:
    """Refuse a single word that is neither an agent's name nor a program that a sandbox would find."""
    name, known = candidate.solver.agent or SHELL, [SHELL, *built_in()]
    if name in known or not re.fullmatch(r"[\w-]+", name):
        return
    if not (os.path.isfile(name) or shutil.which(name, path=_SYSTEM_PATH)):
        raise InputError(
            f"there is no agent called {name!r}; choose from {', '.join(known)}, "
            "or describe your own in a TOML file"
        )


def require_key_and_price(candidate: Candidate) -> None:
    """Refuse a missing key, and a missing price at a provider's own API, which never reports costs."""
    model = candidate.solver.model
    ModelConfig(model).key()
    if not candidate.rates and any(model.base_url == one.base_url for one in PROVIDERS.values()):
        raise InputError(
            f"the budget needs a price, and {model.model} has no list price; "
            f"check the model's name, or give --model-price {candidate.model_as_given}=IN,OUT"
        )


def install_agents(candidates: Sequence[Candidate], settings: GradingOptions) -> None:
    """Put the packages of each agent into the cache, unless its run has begun and has chosen a release."""
    for candidate in candidates:
        agent = AgentChoice(candidate.solver)
        if (spec := agent.install.spec) and (spec.package or spec.install) and not is_run(candidate.run):
            log.info("preparing %s", spec.name)
            backend = backends.choose(settings.sandbox, hidden=[candidate.run], pull=settings.pull)
            agent.settle_version({}, backend)
            with WarmSandbox(backend) as sandbox, Layers() as layers:
                completed(agent.install, (), candidate.solver.model.model, sandbox, layers)
