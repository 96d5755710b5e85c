#!/usr/bin/env python3
"""Time Tenon beside its peers, in one run, and print the ratios as Markdown.

Needs the packages of requirements.txt beside it, and for the first run torch, torchvision and
transformers.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import models
import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
ONNXRUNTIME_BASIC = """
import sys, onnxruntime as ort
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
options.optimized_model_filepath = sys.argv[2]
ort.InferenceSession(sys.argv[1], options)
"""
ONNXSCRIPT = """
import sys, onnx_ir, onnxscript.optimizer
onnx_ir.save(onnxscript.optimizer.optimize(onnx_ir.load(sys.argv[1])), sys.argv[2])
"""
PEERS = {
    "onnxslim": "import sys, onnxslim; onnxslim.slim(*sys.argv[1:])",
    "onnxsim": """
import sys, onnx, onnxsim
onnx.save(onnxsim.simplify(sys.argv[1])[0], sys.argv[2])
""",
    "onnxruntime.transformers": """
import sys
from onnxruntime.transformers.optimizer import optimize_model
optimize_model(sys.argv[1], opt_level=0).save_model_to_file(sys.argv[2])
""",
}
MIXED_PRECISION = """
import sys, numpy, onnx
from onnxconverter_common.auto_mixed_precision import auto_convert_mixed_precision
norm, feed = numpy.linalg.norm, dict(numpy.load(sys.argv[3]))
def fits(old, new):
    return all(norm(a - b) <= float(sys.argv[4]) * norm(a) for a, b in zip(old, new))
model = auto_convert_mixed_precision(onnx.load(sys.argv[1]), feed, fits, keep_io_types=True)
onnx.save(model, sys.argv[2])
"""
Rows = Iterator[list[str]]


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: float


@dataclass(frozen=True)
class Bench:
    build: Path
    models: Path
    scratch: Path
    repeats: int
    given: list[Path]

    def deployed_models(self) -> list[Path]:
        return self.given or models.architectures(self.models)

    def tenon(self, *arguments: object) -> list[str]:
        return [str(self.build / "tenon"), *map(str, arguments)]

    def cost(self, command: list[str], repeats: int | None = None) -> Cost:
        """The quickest of some runs of a whole process, and its peak memory."""
        costs, peak = [], self.scratch / "peak"
        for _ in range(repeats or self.repeats):
            (self.scratch / "out.onnx").unlink(missing_ok=True)
            start = time.perf_counter()
            output_of(["/usr/bin/time", "-f", "%M", "-o", str(peak), *command])
            costs.append(Cost(time.perf_counter() - start, int(peak.read_text()) / 1024))
        return min(costs)

    def opt(self, model: Path, *options: object, repeats: int | None = None) -> Cost:
        command = self.tenon("opt", model, "-o", self.scratch / "out.onnx", "--strict", *options)
        return self.cost(command, repeats)

    def peer(self, script: str, model: Path) -> Cost:
        command = [sys.executable, "-c", script, str(model), str(self.scratch / "out.onnx")]
        return self.cost(command, repeats=1)

    def duel(self, model: Path) -> tuple[Cost, Cost]:
        """Tenon and onnxruntime take turns, so that the host's drift meets both alike."""
        turns = [
            (self.opt(model, repeats=1), self.peer(ONNXRUNTIME_BASIC, model))
            for _ in range(self.repeats)
        ]
        return min(ours for ours, _ in turns), min(theirs for _, theirs in turns)

    def run_milliseconds(self, model: Path, threads: int, *options: object) -> float:
        command = self.tenon("run", model, "--threads", threads, "--repeat", 10, *options)
        return float(output_of(command).rsplit("median_ms:", 1)[1])


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def unoptimised_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(model), options)


def onnxruntime_milliseconds(model: Path, threads: int) -> float:
    session, inputs, times = unoptimised_session(model, threads), models.sample_inputs(model), []
    for _ in range(11):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def ratio_rows(measured: Iterable[tuple[str, list[tuple[float, float]]]]) -> Rows:
    ratios = []
    for name, pairs in measured:
        ratios.append([ours / theirs for ours, theirs in pairs])
        yield [name, *(f"{a:.3g} / {b:.3g} = {a / b:.2f}" for a, b in pairs)]
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    yield ["geometric mean", *(f"{mean:.2f}" for mean in means)]


def optimising(bench: Bench) -> Rows:
    def measure(model: Path) -> tuple[str, list[tuple[float, float]]]:
        ours, runtime = bench.duel(model)
        script = bench.peer(ONNXSCRIPT, model)
        return model.stem, [
            (ours.seconds, runtime.seconds),
            (ours.seconds, script.seconds),
            (ours.mebibytes / 1024, runtime.mebibytes / 1024),
        ]

    yield ["`opt`", "s, to onnxruntime", "s, to onnxscript", "peak GiB, to onnxruntime"]
    yield from ratio_rows(map(measure, models.architectures(bench.models)))


def simplifying(bench: Bench) -> Rows:
    def measure(model: Path) -> tuple[str, list[tuple[float, float]]]:
        peers = [bench.peer(PEERS[name], model).seconds for name in ("onnxslim", "onnxsim")]
        return model.stem, [(bench.opt(model).seconds, min(peers))]

    yield ["`opt`", "s, to the quicker of onnxslim and onnxsim"]
    yield from ratio_rows(map(measure, bench.deployed_models()))


def running(bench: Bench) -> Rows:
    def measure(model: Path) -> tuple[str, list[tuple[float, float]]]:
        inputs = bench.scratch / "inputs.npz"
        np.savez(inputs, **models.sample_inputs(model))
        return model.stem, [
            (
                bench.run_milliseconds(model, threads, "--inputs", inputs),
                onnxruntime_milliseconds(model, threads),
            )
            for threads in (1, 2)
        ]

    yield ["`run`", "ms on 1 thread, to onnxruntime", "ms on 2 threads, to onnxruntime"]
    yield from ratio_rows(map(measure, models.architectures(bench.models)))


def latency_ratios(original: Path, results: list[Path | None]) -> list[str]:
    """The quickest run of each, taken in turns, with all of onnxruntime's own optimisations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    inputs, sessions = models.sample_inputs(original), {}
    for path in filter(None, [original, *results]):
        with contextlib.suppress(Exception):  # onnxruntime has no common error type
            session = onnxruntime.InferenceSession(str(path), options)
            session.run(None, inputs)
            sessions[path] = session
    best, rounds, end = dict.fromkeys(sessions, math.inf), 0, time.perf_counter() + 4
    while (rounds := rounds + 1) <= 6 or time.perf_counter() < end:
        for path, session in sessions.items():
            start = time.process_time()
            session.run(None, inputs)
            best[path] = min(best[path], time.process_time() - start)
    return [f"{best[path] / best[original]:.2f}" if path in best else "fails" for path in results]


def latency(bench: Bench) -> Rows:
    def result(name: str, command: list[str]) -> Path | None:
        path = bench.scratch / f"{name}.onnx"
        done = subprocess.run([*command, str(path)], check=False, capture_output=True)
        return None if done.returncode else path

    yield ["share of the original's time", "Tenon", *PEERS]
    for model in bench.deployed_models():
        ours = result("tenon", bench.tenon("opt", model, "--target", "onnxruntime-cpu", "-o"))
        theirs = [result(n, [sys.executable, "-c", text, str(model)]) for n, text in PEERS.items()]
        yield [model.stem, *latency_ratios(model, [ours, *theirs])]


def half_precision(bench: Bench) -> Rows:
    budget, patience = 0.001, 120
    inputs, out = bench.scratch / "inputs.npz", bench.scratch / "out.onnx"

    def convert(model: Path, command: list[str]) -> str:
        start = time.perf_counter()
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=patience)
        except subprocess.TimeoutExpired:
            return f"not done after {patience} s"
        except subprocess.CalledProcessError:
            return f"fails after {time.perf_counter() - start:.1f} s"
        share = out.stat().st_size / model.stat().st_size
        return f"{time.perf_counter() - start:.1f} s, {share:.2f} of the size"

    yield [f"float16 within {budget}", "Tenon", "onnxconverter-common"]
    for model in bench.deployed_models():
        np.savez(inputs, **models.sample_inputs(model))
        flags = "--rules", "default", "--rules", "float16", "--max-error", budget
        ours = bench.tenon("opt", model, "-o", out, "--inputs", inputs, *flags)
        theirs = [sys.executable, "-c", MIXED_PRECISION, *map(str, (model, out, inputs, budget))]
        yield [model.stem, convert(model, ours), convert(model, theirs)]


def gemm(bench: Bench) -> Rows:
    size = 1024
    model = models.matrix_product(bench.models, size)
    quickest = min(bench.run_milliseconds(model, 1) for _ in range(bench.repeats))
    ours, peak = 2e-6 * size**3 / quickest, float(output_of([str(bench.build / "fma_peak")]))
    yield ["float32 GEMM, one thread", "GFLOP/s", "FMA peak", "share"]
    yield [f"{size}³", f"{ours:.0f}", f"{peak:.0f}", f"{ours / peak:.0%}"]


def growth(bench: Bench) -> Rows:
    yield ["nodes in a chain", "s", "peak MiB", "compared"]
    last, peer = bench.duel(models.chain(bench.models, 10_000))
    faster = f"{peer.seconds / last.seconds:.1f} times as fast as onnxruntime"
    faster += f" ({peer.seconds:.2f} s)"
    yield ["10,000", f"{last.seconds:.2f}", f"{last.mebibytes:.0f}", faster]
    for length in (100_000, 1_000_000):
        cost = bench.opt(models.chain(bench.models, length), repeats=1)
        step = f"{cost.seconds / last.seconds:.1f} times the time, "
        step += f"{cost.mebibytes / last.mebibytes:.1f} times the memory"
        yield [f"{length:,}", f"{cost.seconds:.2f}", f"{cost.mebibytes:.0f}", step]
        last = cost


def idle_rules(bench: Bench) -> Rows:
    """Each is rooted at an op that the chain has, and differs upstream or only in a number."""
    unary = ["Abs", "Neg", "Exp", "Log", "Sin", "Cos", "Tanh", "Erf", "Sqrt", "Floor"]
    patterns = [
        "Relu({ops})",
        "Conv({ops}, w)",
        "Relu(Conv({ops}, w, b?))",
        "Relu(Conv(x, w, b?, group={number}))",
        "Mul(x, {number})",
    ]
    lines = ["format: 1", "rules:"]
    for i in range(1000):
        ops = "{}({}({}(x)))".format(*(unary[int(digit)] for digit in f"{i:03}"))
        pattern = patterns[i % len(patterns)].format(ops=ops, number=i + 2)
        lines += [f"- name: Idle{i}", f"  match: {pattern}", "  rewrite: x"]
    pack = bench.scratch / "idle.yaml"
    pack.write_text("\n".join(lines))

    def past_loading(*packs: object) -> float:
        flags = [part for name in packs for part in ("--rules", name)]
        long, short = (bench.opt(models.chain(bench.models, n), *flags) for n in (10_000, 4))
        return long.seconds - short.seconds

    without, loaded = past_loading("default"), past_loading("default", pack)
    yield ["rules that do not match", "s with", "s without", "ratio"]
    yield ["1,000", f"{loaded:.2f}", f"{without:.2f}", f"{loaded / without:.2f}"]


def fuzzing(bench: Bench) -> Rows:
    """onnxruntime loads and runs both sides of cases that the fuzzer made."""
    pack, cases, report = "linear", bench.scratch / "cases", bench.scratch / "fuzz.json"
    seconds = bench.cost(bench.tenon("fuzz", pack, "--threads", 1, "--report", report), 1).seconds
    ours = sum(rule["cases"] for rule in json.loads(report.read_text())["rules"]) / seconds

    output_of([str(bench.build / "fuzz_cases"), "rules", pack, "0", "100", str(cases)])
    times = []
    for case in sorted(cases.iterdir()):
        inputs, start = dict(np.load(case / "inputs.npz")), time.perf_counter()
        try:
            for side in ("before", "after"):
                unoptimised_session(case / f"{side}.onnx", 1).run(None, inputs)
        except Exception:  # it lacks many pairs of op and dtype, and has no common error type
            continue
        times.append(time.perf_counter() - start)
    theirs = 1 / statistics.mean(times)
    yield ["fuzzing, one thread", "cases/s", "onnxruntime, pairs/s", "ratio"]
    yield [f"the pack `{pack}`", f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}"]


TABLES: dict[str, Callable[[Bench], Rows]] = {
    table.__name__: table
    for table in (
        latency,
        half_precision,
        optimising,
        simplifying,
        running,
        gemm,
        growth,
        idle_rules,
        fuzzing,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="default: all")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--models", type=Path, help="where to keep the models (900 MB)")
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        default=[],
        help="for latency, half_precision and simplifying: a model, with inputs in NAME.npz",
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print(f"{os.cpu_count()} CPUs, onnxruntime {onnxruntime.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.models or arguments.build / "benchmark-models"
        bench = Bench(arguments.build, folder, Path(scratch), arguments.repeats, arguments.model)
        for name in arguments.table or TABLES:
            rows = TABLES[name](bench)
            head = next(rows)
            print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
