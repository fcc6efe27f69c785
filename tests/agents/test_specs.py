import json
import re
from pathlib import Path

import pytest
from sample_project import FIX, only_result, repo_task, write_files
from scripted import shell

import fairpass
from fairpass.agents.spec import built_in
from fairpass.core.errors import InputError
from fairpass.engine import agent_choice
from fairpass.formats.agents import agent_named

pytestmark = pytest.mark.usefixtures("two_reference_runs")

MEND = "sed -i '2s/x - 1/x + 1/' calc.py"


@pytest.mark.quick
@pytest.mark.parametrize("name", built_in())
def test_each_built_in_agent_is_a_valid_row(name):
    assert (agent_named(name).name, agent_named(name).version) == (name, "latest")
    assert agent_named(f"{name}@1.2.3").version == "1.2.3"


@pytest.mark.quick
def test_commands_keep_their_meaning():
    for command in ("shell", "true", "aider --yes", "./aider", "cat pyproject.toml", "ssh me@host"):
        assert agent_named(command) is None
    assert agent_named("aider", has_own_packages=True) is None
    Path("codex").write_text("#!/bin/sh")
    assert agent_named("codex") is None


@pytest.mark.quick
def test_a_variant_adds_to_the_row_that_it_extends():
    text = 'extends = "gemini-cli@0.1.2"\ninstructions = "rules.md"\nsettings.tools.exclude = ["glob"]\n'
    write_files(
        "team", {"terse.toml": "\ufeff" + text.replace("\n", "\r\n"), "rules.md": "\ufeffBe terse.\r\n"}
    )
    spec = agent_named("team/terse.toml")
    assert (spec.name, spec.version, spec.instructions) == ("terse", "0.1.2", "Be terse.\n")
    assert spec.settings["tools"]["exclude"] == ["google_web_search", "web_fetch", "glob"]
    assert spec.settings["privacy"] == {"usageStatisticsEnabled": False}
    Path("team/rules.md").write_text("Be thorough.")
    assert agent_named("team/terse.toml").own_key != spec.own_key


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('extends = "claude"', "choose from claude-code"),
        ('extends = "codex"\ncomand = "x"', "`comand` is not a known field"),
        ('package = "x"', "`command` is missing"),
        ('command = "x"\nsettings.a = 1', "a.toml: `settings` needs a `settings_file`"),
        ('command = "x"\nsettings_file = "../out"', "`settings_file` has a character"),
        ('extends = "codex"\ninstructions = "absent.md"', "absent.md"),
        ("extends = codex", "line 1"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, said):
    Path("a.toml").write_text(text)
    with pytest.raises(InputError, match=said):
        agent_named("a.toml")


def test_a_users_agent_gets_its_settings_and_leaves_no_litter(run, serve, shared_project):
    spec = """command = "bash agent.sh"
        arguments = "--fast"
        instructions = "rules.md"
        litter = [".mine*"]
        variables = { WHERE = "$FAIRPASS_HOME/etc/mine.json" }
        settings_file = "etc/mine.json"
        settings = { model = "p/$FAIRPASS_MODEL", price = "$5" }"""
    script = f'cat "$WHERE"; echo; echo "$1"; head -1 "$FAIRPASS_TASK_FILE"; echo >.mine.log; {MEND}'
    write_files("team", {"mine.toml": spec, "agent.sh": script, "rules.md": "Be terse."})
    made = run([repo_task(shared_project)], serve(""), agent="team/mine.toml", model='a "b" $(c)')
    result = only_result(made)
    assert (result.outcome, result.submission) == ("pass", FIX)
    settings, *rest = made.transcript(result)["log"].splitlines()
    assert json.loads(settings) == {"model": 'p/a "b" $(c)', "price": "$5"}
    assert rest == ["--fast", "Be terse."]


def test_a_command_may_end_with_a_here_document(run, serve, shared_project):
    Path("mine.toml").write_text(f'command = """\n{MEND}\ncat <<END\nDone.\nEND\n"""')
    made = run([repo_task(shared_project)], serve(""), agent="mine.toml")
    assert made.transcript(only_result(made))["log"].strip() == "Done."


def test_a_crash_before_the_first_call_is_an_error_even_with_status_0(run, serve, shared_project, printed):
    made = run([repo_task(shared_project)], serve(""), agent="python -c 'import absent'; echo bye")
    assert only_result(made).reason == "agent_error"
    assert "No module named 'absent'" in only_result(made).detail
    assert "Traceback" in printed("show", made.path, "calc")[0]


@pytest.mark.quick
def test_a_folder_keeps_the_release_that_it_began_with():
    def choice(agent, known):
        solver = agent_choice.SolverConfig(model={"model": "m", "base_url": "http://unused/v1"}, agent=agent)
        chosen = agent_choice.AgentChoice(solver)
        chosen.settle_version(known, None)
        return chosen

    old, new = (choice("codex", {"npm:@openai/codex@latest": version}) for version in ("0.1.0", "0.2.0"))
    assert (old.facts["agent_version"], new.facts["agent_version"]) == ("0.1.0", "0.2.0")
    assert old.key != new.key


def test_the_doctor_tries_an_agent_and_shows_why_it_does_not_start():
    found = fairpass.doctor(agent="no-such-agent")
    assert not found.ok
    assert "command not found. The agents that fairpass installs" in found.checks[-1].detail


def test_show_gives_the_steps(run, serve, shared_project, printed):
    made = run([repo_task(shared_project)], serve(shell(f"echo looked; {MEND}", "submit")), price=(1, 2))
    shown = printed("show", made.path, "calc")[0]
    assert re.search(
        r"step 1 .* tokens in.*\$0\.0.*\n(.*\n)*.*tool call +bash: echo looked.*\n.*result", shown
    )
