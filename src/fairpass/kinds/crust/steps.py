"""Asks a model for the whole crate at once, and shows it the compiler's errors, but never a test."""

from collections.abc import Iterator, Mapping

from fairpass.core.sample import Attempt
from fairpass.core.solver import Step
from fairpass.core.workspace import new_file
from fairpass.environments import sources
from fairpass.kinds.crust import answers
from fairpass.kinds.translate.crates import MANIFEST, ROOT
from fairpass.projects.runner import ProjectRunner
from fairpass.sandbox.layers import Layers

C_FOLDER = "c"

_FORM = "Reply with each Rust file whole: its name on a line, as in {{name.rs}}, and then a block of code."
_SHOWN = 6000


class WholeCrate:
    """The one step of a translation."""

    def __init__(self, runner: ProjectRunner, request: str, stubs: Mapping[str, str]) -> None:
        self._runner, self._request, self._stubs = runner, request, stubs
        self._files: dict[str, str] = {}

    def __iter__(self) -> Iterator[Step]:
        with Layers() as layers:
            source = sources.fetch(self._runner.recipe, layers)
            shown = [
                (path, "c", source.text_of(path))
                for path in source.paths()
                if path.startswith(f"{C_FOLDER}/")
            ]
            shown += [(MANIFEST, "toml", source.text_of(MANIFEST))]
        shown += [(path, "rust", text) for path, text in self._stubs.items() if path != ROOT]
        blocks = (
            f"{{{{{path.removeprefix('src/')}}}}}\n```{language}\n{text.strip()}\n```"
            for path, language, text in shown
        )
        yield Step("\n\n".join([self._request, *blocks, _FORM]), self._take)

    def work(self) -> Attempt:
        return Attempt(answers.patch_of(self._files, self._stubs), "program")

    def _take(self, reply: str) -> str | None:
        if not (files := answers.files_in(reply.encode(errors="replace").decode(), self._stubs)):
            return f"That reply has no Rust file. {_FORM}"
        self._files |= files
        built = self._runner.built
        whole = {**self._files, ROOT: answers.root_for({**self._stubs, **self._files})}
        with self._runner.context.sandbox.open(built.layout) as workspace:
            workspace.write({path: new_file(text) for path, text in whole.items()})
            process = workspace.run(f"{built.setup}\ncargo check --lib --quiet", built.variables).process
        if not (process.status or process.limit):
            return None
        errors = process.limit or process.stdout[:_SHOWN]
        return f"It does not compile:\n{errors}\n\nReply with each file that changes, whole."
