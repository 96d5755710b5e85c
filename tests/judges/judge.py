"""Has onnxruntime and onnx's reference evaluator judge Tenon on seeded graphs.

Run it through tools/scripts/onnxruntime-python. The cases with findings stay in FOLDER.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from known_faults import excuse_for
from trial import Trial
from variations import perhaps_nest

RULES = Path(__file__).parents[2] / "rules"
PACKS = sorted(path.stem for path in RULES.glob("*.yaml"))
TARGETS = sorted(path.stem for path in RULES.glob("targets/*.yaml"))
PATIENCE_SECONDS = 5
OWN_RUNS = ("default", "float16", "lower")
# Where the graphs come from, their number at scale 1, and the flags of `tenon opt`.
RUNS = [
    *((pack, 12, ["--rules", pack]) for pack in PACKS if pack not in OWN_RUNS),
    *((target, 150, ["--target", target]) for target in TARGETS),
    ("default", 200, []),
    ("default", 50, ["--opset", "24"]),
    ("float16", 20, ["--rules", "float16", "--inputs"]),
    ("lower", 50, ["--opset", "11"]),
]


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    excused: Counter = field(default_factory=Counter)
    findings: list = field(default_factory=list)

    def add(self, other):
        self.counts += other.counts
        self.excused += other.excused
        self.findings += other.findings


def judge_cases(cases, pipe):
    for case in cases:
        trial, tally = Trial(case, lambda *place: pipe.send(place)), Tally()
        for finding in trial.findings():
            if known := excuse_for(finding):
                tally.excused[f"{' and '.join(known.judges)}: {known.reason}"] += 1
            elif not tally.findings:
                who = " and ".join(finding.judges)
                tally.findings.append(
                    f"{case}: {finding.kind} in {who}, {finding.inputs}: {finding.message[:300]}"
                )
        tally.counts.update(graphs=bool(trial.comparisons), comparisons=trial.comparisons)
        tally.counts.update(trial.results.keys())
        if not tally.findings:
            shutil.rmtree(case)
        pipe.send(tally)


def judge_in_worker(cases):
    """A judge may crash or hang, which counts against the result only if it ran the original."""
    total, context = Tally(), multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["trial", "onnx.reference.ops"])
    while cases:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=judge_cases, args=(cases, theirs))
        worker.start()
        theirs.close()
        judge, side = "nobody", "after"
        try:
            while cases:
                if not ours.poll(PATIENCE_SECONDS * (1 if side == "before" else 12)):
                    worker.kill()
                if isinstance(message := ours.recv(), Tally):
                    total.add(message)
                    cases = cases[1:]
                else:
                    judge, side = message
        except EOFError:
            worker.join()
            if side == "after" or worker.exitcode >= 0:
                total.findings.append(f"{cases[0]}: {judge} crashes or hangs")
            else:
                total.counts[f"crashed or hung in {judge} on the original"] += 1
            cases = cases[1:]
        worker.join()
    return total


@dataclass
class Session:
    tenon: Path
    folder: Path
    seed: int
    scale: float

    def draw(self, kind, source, count, folder):
        folder.mkdir(parents=True)
        arguments = [kind, source, self.seed, max(1, round(count * self.scale)), folder]
        subprocess.run([self.tenon.parent / "fuzz_cases", *map(str, arguments)], check=True)
        return sorted(folder.iterdir())

    def judge_rules(self, pack):
        cases = self.draw("rules", pack, 4, self.folder / f"rules-{pack}")
        tally = judge_in_worker(cases)
        tally.counts["rules"] = len({case.name.rpartition("-")[0] for case in cases})
        return tally

    def optimise(self, cases, folder, flags):
        """Gives the report of each case. With `--inputs`, each case needs a run of its own."""
        models, results, report = folder / "in", folder / "out", folder / "report.json"
        models.mkdir()
        results.mkdir()
        for case in cases:
            shutil.copy(case / "before.onnx", models / f"{case.name}.onnx")
        jobs = [[models, "-o", results, *flags]]
        if "--inputs" in flags:
            names = [(f"{case.name}.onnx", case / "inputs.npz") for case in cases]
            jobs = [[models / name, "-o", results / name, *flags, npz] for name, npz in names]
        for job in jobs:
            report.unlink(missing_ok=True)
            command = [self.tenon, "opt", *job, "--report", report, "--threads", "1"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            failure = {"model": job[0], "status": "error", "message": done.stderr[-300:]}
            found = json.loads(report.read_text()) if report.exists() else failure
            yield from found.get("models", [found])
        shutil.rmtree(models)

    def judge_joined(self, source, count, flags):
        folder = self.folder / "_".join([source, *flags])
        cases, tally = self.draw("joined", source, count, folder), Tally()
        random, kept, written = np.random.default_rng(self.seed), [], []
        for case in cases:
            model, feed = onnx.load(case / "before.onnx"), dict(np.load(case / "inputs.npz"))
            if "--inputs" in flags and not feed:
                continue
            kept.append(case)
            if perhaps_nest(model, feed, random):
                tally.counts["with subgraphs"] += 1
                (case / "outputs.npz").unlink()
                onnx.save(model, case / "before.onnx")
                np.savez(case / "inputs.npz", **feed)
        for run in self.optimise(kept, folder, flags) if kept else []:
            case = folder / Path(run["model"]).stem
            if run["status"] == "error" or not run["output"]:
                tally.findings.append(f"{case}: opt says {run['message']}")
                continue
            tally.counts["rewrites"] += run["rewrites"]["applied"]
            Path(run["output"]).rename(case / "after.onnx")
            claims = run | {"needs_these_inputs": "--inputs" in flags}
            claims["tolerance"] += 8 * run["budget"]["error"] if run["budget"] else 0
            (case / "claims.json").write_text(json.dumps(claims))
            written.append(case)
        tally.add(judge_in_worker(written))
        return tally

    def run(self):
        total = Tally()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self.judge_joined, *run) for run in reversed(RUNS)]
            jobs += [pool.submit(self.judge_rules, pack) for pack in PACKS]
            for job in jobs:
                total.add(job.result())
        return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it must not exist yet")
    parser.add_argument("--tenon", type=Path, default=RULES.parent / "build/tenon")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="how many times the tests' graphs")
    arguments = parser.parse_args()
    tally = Session(arguments.tenon, arguments.folder, arguments.seed, arguments.scale).run()
    print(*tally.findings, sep="\n")
    for name, count in (*tally.excused.most_common(), *tally.counts.items()):
        print(f"{count:8} {name}")
    return bool(tally.findings)


if __name__ == "__main__":
    sys.exit(main())
