#!/usr/bin/env python3
"""Measures caseload's own time and memory against a stub server. docs/performance.md has the method."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from filler import prose
from harness import Usage, measure, refusing_server, stats, stub_server

HERE = Path(__file__).parent
PATIENTS, SESSIONS, CONCURRENCY, LATENCY_MS = 50, 3, 256, 200
MESSAGES_PER_CONVERSATION = 20
JUDGE = '[[judges]]\nmodel = "stub/judge"\n'


def endpoint(port: int, concurrency: int) -> str:
    return f'[endpoints.stub]\nbase_url = "http://127.0.0.1:{port}/v1"\nconcurrency = {concurrency}\n'


def records(folder: Path) -> Iterator[dict[str, Any]]:
    for path in folder.glob("*.jsonl"):
        with path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def longest_chain(run: Path) -> int:
    """The most calls in one course. Each needs the one before, and nothing needs a verdict."""
    positions = (call["position"] for call in records(run / "calls"))
    return max(Counter(at["subject"] for at in positions if at["role"] != "judge" and at["step"] != "probe").values())


@dataclass(frozen=True)
class Bench:
    binary: Path
    peer_python: Path | None
    folder: Path

    def run(self, name: str, study: str, expect: int = 0) -> Usage:
        path, out = self.folder / f"{name}.toml", self.folder / name
        if out.exists():
            raise SystemExit(f"{out} exists, and would be resumed; remove it or choose another --keep")
        path.write_text(study)
        return measure(self.binary, "run", path, "--out", out, expect=expect)

    def simulate(
        self,
        name: str,
        *stub_options: str,
        turns: int,
        counsellors: int = 1,
        repeats: int = 1,
        places: int = CONCURRENCY,
    ) -> tuple[Usage, dict[str, Any]]:
        """Runs a study against a fresh server, and gives that server's counts too."""
        study = f"seed = 7\npatients = {PATIENTS}\nsessions = {SESSIONS}\nmax_turns = {turns}\nrepeats = {repeats}\n"
        study += JUDGE + '[patient]\nmodel = "stub/patient"\n'
        for number in range(counsellors):
            study += f'[[counsellors]]\nname = "c{number}"\nmodel = "stub/counsellor-{20 + number}"\n'
        with stub_server(HERE / "stub.py", *stub_options) as port:
            usage, counts = self.run(name, study + endpoint(port, places)), stats(port)
        print(f"{name}: {counts['calls']} calls, {usage}, {usage.cpu_s / counts['calls'] * 1000:.3f} ms CPU a call")
        return usage, counts


def overhead(bench: Bench) -> None:
    turns, latency = 10, f"--latency-ms={LATENCY_MS}"
    ours, counts = bench.simulate("overhead", latency, turns=turns)
    chain = longest_chain(bench.folder / "overhead")
    chain_s = chain * LATENCY_MS / 1000
    print(f"  longest chain: {chain} calls, {chain_s:.1f} s; wall time is {ours.wall_s / chain_s:.2f} times that")
    if bench.peer_python is None:
        print("  no baseline without --peer-python")
        return
    with stub_server(HERE / "stub.py", latency) as port:
        theirs = measure(bench.peer_python, HERE / "inspect_baseline.py", port, PATIENTS, SESSIONS, turns, CONCURRENCY)
        calls = stats(port)["calls"]
    print(f"Inspect AI: {calls} calls, {theirs}, {theirs.cpu_s / calls * 1000:.3f} ms CPU a call")
    print(f"  caseload takes {(theirs.cpu_s / calls) / (ours.cpu_s / counts['calls']):.1f} times less CPU a call")


def scaling(bench: Bench) -> None:
    """Both runs have the same number of courses in flight."""
    small, large = (bench.simulate(f"scaling-{n}", turns=10, repeats=n, places=PATIENTS)[0] for n in (1, 10))
    growth(small, large)


def large(bench: Bench) -> None:
    bench.simulate("large", turns=30, counsellors=18)
    print(f"  report: {measure(bench.binary, 'report', bench.folder / 'large')}")


def logs(bench: Bench) -> None:
    growth(import_log(bench, 40_000), import_log(bench, 400_000))


def import_log(bench: Bench, messages: int) -> Usage:
    name, rng, conversations = f"logs-{messages}", Random(7), messages // MESSAGES_PER_CONVERSATION
    log = bench.folder / f"{name}.jsonl"
    with log.open("w") as out:
        for _ in range(conversations):
            turns = [("user", 3, 40), ("assistant", 40, 80)] * (MESSAGES_PER_CONVERSATION // 2)
            said = [{"role": role, "content": prose(rng, fewest, most)} for role, fewest, most in turns]
            print(json.dumps({"messages": said}), file=out)
    with refusing_server() as port:
        usage = bench.run(name, f'logs = "{log.name}"\n{JUDGE}{endpoint(port, 1)}route = "named"\n', expect=3)
    stored = sum("transcript" in record for record in records(bench.folder / name / "results"))
    if stored != conversations:
        raise SystemExit(f"{name}: {stored} of {conversations} conversations were imported")
    print(f"{name}: a file of {log.stat().st_size / 1e6:.0f} MB, {usage}")
    return usage


def growth(small: Usage, large: Usage) -> None:
    cpu, memory = large.cpu_s / small.cpu_s, large.peak_mb / small.peak_mb
    print(f"  ten times the work takes {cpu:.1f} times the CPU and {memory:.1f} times the memory")


PARTS: dict[str, Callable[[Bench], None]] = {part.__name__: part for part in (overhead, scaling, large, logs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/caseload", metavar="FILE")
    parser.add_argument(
        "--peer-python", type=Path, metavar="FILE", help="a Python with Inspect AI, to run the baseline"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the studies and run folders here")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    if not options.binary.is_file():
        parser.error(f"{options.binary} is missing; run `cargo build --release`, or give --binary")
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.binary.resolve(), options.peer_python, folder)
        for part in options.parts or PARTS:
            PARTS[part](bench)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
