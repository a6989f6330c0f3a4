"""Measures mcp-trim and its peers side by side, on loopback, and prints Markdown tables.

Needs Linux, psutil and, for supergateway, npm. Peers are installed under .cache/peers at first use.
"""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import click
import models
import proxies
import psutil
import replay
import savings
import soak
import stdio_servers
import trimming
import wrapping
from agent import Model
from peers import OURS, PEERS, PROXIES, Peer
from processes import BenchError
from report import Targets, table

import commands

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus"
PARTS = {
    "savings": savings.ladder,
    "tasks": replay.replay,
    "models": models.whole_tasks,
    "calls": proxies.calls,
    "lists": proxies.repeated_lists,
    "start": proxies.start_up,
    "large": proxies.large_list,
    "stdio": stdio_servers.stdio,
    "trim": trimming.first_trim,
    "wrap": wrapping.wrap,
    "soak": soak.soak,
    "commands": commands.time_commands,
}

UNTIMED = {"savings", "tasks", "models"}


@dataclass
class Run:
    peers: list[Peer]
    rounds: int
    seconds: float  # Of requests, for each proxy in each round.
    corpus_by_name: dict
    tasks: Path | None
    scratch: Path
    trial: models.Trial | None
    targets: Targets = field(default_factory=Targets)

    @property
    def corpus(self):
        return list(self.corpus_by_name.values())

    @property
    def proxies(self):
        return [OURS, *(peer for peer in PROXIES if peer in self.peers)]


def describe(run):
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = psutil.virtual_memory().total / 2**30
    node = subprocess.getoutput("node --version") if shutil.which("node") else "missing"
    print(
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, Linux, "
        f"Python {platform.python_version()}, Node {node}, mcp-trim {version('mcp-trim')}. "
        f"Load average at the start: {os.getloadavg()[0]:.1f}.\n\n"
        f"Each figure is the median of {run.rounds} interleaved rounds, with one request at a time and every "
        "reply checked. CPU and resident memory are those of a proxy's whole process tree.\n"
    )
    for peer in run.peers:
        print(f"- {peer.version or peer.name} {peer.note}.")
    print(flush=True)


def some_of(choices):
    def parse(_context, _option, text):
        return text and [click.Choice(list(choices))(name.strip()) for name in text.split(",")]

    return {"callback": parse, "metavar": "A,B", "help": f"Some of: {', '.join(choices)}."}


@click.command(help=__doc__)
@click.option("--only", **some_of(PARTS))
@click.option("--peers", **some_of(PEERS))
@click.option(
    "--quick",
    is_flag=True,
    help="For tuning: short rounds and, unless others are named, only calls and lists against the relay.",
)
@click.option("--rounds", type=click.IntRange(1, 50), default=5, show_default=True)
@click.option(
    "--corpus",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=CORPUS if CORPUS.is_dir() else None,
    help="A folder of saved tool lists (*.json) to trim. By default, ../shared/corpus if it exists.",
)
@click.option(
    "--tasks",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of an agent's tasks to replay beside the corpus; see replay.py.",
)
@click.option("--endpoint", metavar="URL", help="For `models`: an OpenAI-compatible API, up to its /v1.")
@click.option("--model", metavar="NAME", help="For `models`: the model's name there.")
@click.option("--ways", default="direct,brief", show_default=True, **some_of(models.WAYS))
@click.option(
    "--model-tasks",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=models.TASKS,
    help="Other tasks than those of model_tasks.yaml.",
)
@click.option("--tuning", is_flag=True, help="Leave out the model's tasks that are set aside.")
@click.option(
    "--replies",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder that keeps the model's replies for later runs, and its conversations.",
)
def main(only, peers, quick, rounds, corpus, tasks, endpoint, model, ways, model_tasks, tuning, replies):
    if (endpoint or model or "models" in (only or ())) and not (endpoint and model):
        raise click.UsageError("The part `models` needs --endpoint and --model. local_model.py starts one.")
    trial = endpoint and models.Trial(Model(endpoint, model, replies), ways, model_tasks, tuning)
    parts = only or (["calls", "lists"] if quick else PARTS)
    chosen = [PEERS[name] for name in peers or (["relay"] if quick else PEERS)]
    tool_lists = trimming.read_corpus(corpus) if corpus else {}
    if corpus and not tool_lists:
        raise click.UsageError(f"{corpus} holds no *.json file.")
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="mcp-trim-bench-") as scratch:
        run = Run(chosen, rounds, 0.4 if quick else 1.0, tool_lists, tasks, Path(scratch), trial)
        if set(parts) - UNTIMED:
            describe(run)
        for part in parts:
            try:
                asyncio.run(PARTS[part](run))
            except BenchError as error:
                raise click.ClickException(f"{part}: {error}") from None
    if run.targets.rows:
        table("Targets", ["work", "measured", "target", "verdict"], run.targets.rows)
    click.echo(f"Took {time.perf_counter() - start:.0f} s.", err=True)


if __name__ == "__main__":
    main()
