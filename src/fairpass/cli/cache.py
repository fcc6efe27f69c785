import datetime
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fairpass.cli import options
from fairpass.core.text import counted

if TYPE_CHECKING:
    from fairpass.sandbox.layers import Layer

cache = typer.Typer(help="List or prune the environments that have been built.", rich_markup_mode=None)


@cache.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: options.Json = False) -> None:
    if context.invoked_subcommand is None:
        list_cache(as_json)


@cache.command("list")
def list_cache(as_json: options.Json = False) -> None:
    """List what has been built, the least recently used first."""
    from fairpass.sandbox.layers import list_layers

    _print(list_layers(), "Holds", as_json)


@cache.command()
def prune(
    keep: Annotated[
        float, Option(min=0, max=1e6, metavar="GB", help="Keep this much of what was used last.")
    ] = 0,
    as_json: options.Json = False,
) -> None:
    """Remove what no run is using now. It is built again when needed."""
    from fairpass.sandbox import layers

    _print(layers.prune(int(keep * layers.GIGABYTE)), "Removed", as_json)


def _print(layers: Sequence["Layer"], verb: str, as_json: bool) -> None:
    from fairpass.report.terminal import columns, console, plain
    from fairpass.sandbox.cache import cache_folder

    total = sum(layer.bytes for layer in layers)
    used = [datetime.datetime.fromtimestamp(layer.last_used).astimezone() for layer in layers]
    if as_json:
        rows = [
            {"kind": one.kind, "label": one.label, "bytes": one.bytes, "last_used": when.isoformat()}
            for one, when in zip(layers, used, strict=True)
        ]
        print(json.dumps({"folder": str(cache_folder()), "bytes": total, "layers": rows}, indent=2))
        return
    table = columns("left", "right", "left", "left")
    for layer, when in zip(layers, used, strict=True):
        table.add_row(f"{when:%Y-%m-%d %H:%M}", f"{layer.bytes >> 20:,} MB", layer.kind, plain(layer.label))
    if layers:
        console().print(table, "")
    console().print(plain(f"{verb} {counted(len(layers), 'layer')}, {total >> 20:,} MB, in {cache_folder()}"))
