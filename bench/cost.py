#!/usr/bin/env python3
"""Measures what studies cost, against a server with each provider's cache and billing rules.

docs/cost.md has the method.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from filler import Json
from harness import measure, stats, stub_server
from providers import PRICES

HERE = Path(__file__).parent
PAPER = (HERE.parent / "examples/paper.toml").read_text()
PATIENT = "lab/deepseek-ai/DeepSeek-V4.1-Flash"
COMPARISON = f"""
seed = 7
patients = 50
sessions = 3
max_turns = 30
endpoints.lab = {{ base_url = "http://127.0.0.1:8000/v1", concurrency = 64 }}
patient.model = "{PATIENT}"
counsellors = [{{ name = "old", model = "openai/gpt-5.6-terra" }}, {{ name = "new", model = "openai/gpt-5.6-terra-worse" }}]
judges = [{{ model = "openai/gpt-6.1-sol" }}]
"""
GATE = '[gate]\nbaseline = "old"\nmargin = 0.25\n'
NO_MARKS = 'cache = "automatic"'


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path

    def caseload(self, *words: object) -> str:
        return subprocess.run([self.binary, *map(str, words)], capture_output=True, text=True, check=False).stdout

    def run(self, name: str, study: str, endpoint: str = "", expect: int = 0, seed: int = 0) -> Json:
        """Gives the server's counts. The patient is on the user's own server, and free."""
        provider = "anthropic" if "anthropic/" in study else "openai"
        with stub_server(HERE / "stub.py", "--latency-ms=20", f"--seed={seed}") as port:
            study += f'\n[endpoints.{provider}]\nbase_url = "http://127.0.0.1:8000/v1"\n{endpoint}\n'
            study += f'[prices."{PATIENT}"]\ninput = 0\noutput = 0\n'
            for model, price in PRICES.items():
                study += f'[prices."{provider}/{model}"]\n' + "".join(f"{kind} = {at}\n" for kind, at in price.items())
            path = self.folder / f"{name}.toml"
            path.write_text(study.replace(":8000/", f":{port}/"))
            measure(self.binary, "run", path, "--out", self.folder / name, expect=expect)
            return stats(port)

    def paper(self, name: str, study: str, endpoint: str = "") -> None:
        counts = self.run(name, study, endpoint)
        bill, judge = counts["bill"], counts["verdict"]
        read = judge["cached"] / (judge["input"] + judge["cached"] + judge["cache_write"])
        share = bill / counts["bill_without_a_cache"]
        print(f"{name}: ${bill:.2f}, {share:.1%} of its uncached cost; {read:.1%} of the judge's input from the cache")
        reported = json.loads(self.caseload("report", self.folder / name, "--json"))["cost"]["money"]
        print(f"  reported: ${reported:.2f}, {reported / bill - 1:+.2%}", flush=True)
        if endpoint != NO_MARKS:
            lengths = [
                f"--{kind}-tokens={counts[kind]['output'] // counts[kind]['calls']}" for kind in ("reply", "verdict")
            ]
            words = ["run", self.folder / f"{name}.toml", "--out", self.folder / "unused", "--dry-run"]
            table = self.caseload(*words, *lengths, "--reasoning-tokens=0").splitlines()
            estimate = float(next(row for row in table if row.startswith("total")).split()[-1])
            print(f"  --dry-run {' '.join(lengths)}: ${estimate:.2f}, {estimate / bill - 1:+.1%}", flush=True)


def openai(bench: Bench) -> None:
    bench.paper("openai", PAPER)
    bench.paper("openai-without-marks", PAPER, NO_MARKS)


def anthropic(bench: Bench) -> None:
    claude = "anthropic/claude-sonnet-5-5"
    study = PAPER.replace("openai/gpt-5.6-terra", claude).replace("openai/gpt-6.1-sol", claude)
    bench.paper("anthropic", study, "concurrency = 32")


def gate(bench: Bench) -> None:
    """The candidate is worse by about 1.0."""
    fixed = bench.run("fixed", COMPARISON + GATE + "stop_early_for = []\n", NO_MARKS, expect=1)
    difference = json.loads(bench.caseload("report", bench.folder / "fixed", "--json"))["gate"]["difference"]
    print(f"to the end, without marks: {fixed['calls']} calls, ${fixed['bill']:.2f}; worse by {difference:.2f}")
    studies = {seed: COMPARISON.replace("seed = 7", f"seed = {seed}") + GATE for seed in range(1, 9)}
    early = [bench.run(f"early-{seed}", study, expect=1, seed=seed) for seed, study in studies.items()]
    for key in ("calls", "bill"):
        shares = [counts[key] / fixed[key] for counts in early]
        print(f"stopping early, with marks, {key}: {mean(shares):.0%} of that ({min(shares):.0%} to {max(shares):.0%})")


PARTS = {part.__name__: part for part in (openai, anthropic, gate)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="one part (default: all)")
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/caseload", metavar="FILE")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} is missing; run `cargo build --release`, or give --binary")
    with TemporaryDirectory() as scratch:
        for part in [options.only] if options.only else PARTS:
            PARTS[part](Bench(options.binary.resolve(), Path(scratch)))


if __name__ == "__main__":
    main()
