"""Measures furnplan beside Fast Downward and ENHSP, one problem after the other on one core.

    pip install up-fast-downward==1.0.0 up-enhsp==0.1.1    # ENHSP also needs Java 17
    python benches/planners.py --ipc IPC --numeric NUMERIC --out runs/planners

IPC and NUMERIC hold a folder for each domain. The same command again resumes.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

PACKAGES = Path(sysconfig.get_paths()["purelib"])
DOWNWARD = shlex.join([sys.executable, str(PACKAGES / "up_fast_downward/downward/fast-downward.py")])
ENHSP = shlex.join(["java", "-jar", str(PACKAGES / "up_enhsp/ENHSP/enhsp.jar")])
LAMA = f"lama-first={DOWNWARD} --plan-file {{plan}} --alias lama-first {{domain}} {{problem}}"
LMCUT = f"fd-lmcut={DOWNWARD} --plan-file {{plan}} {{domain}} {{problem}} --search 'astar(lmcut())'"
BLIND = f"fd-blind={DOWNWARD} --plan-file {{plan}} {{domain}} {{problem}} --search 'astar(blind())'"
HADD = f"enhsp={ENHSP} -o {{domain}} -f {{problem}} -s gbfs -h hadd -sp {{plan}}"
# Fast Downward's exit code when LM-cut meets conditional effects or derived predicates.
UNSUPPORTED = 34


@dataclass(frozen=True)
class Attempt:
    solved: bool
    invalid: bool
    seconds: float
    cost: float | None
    exit_code: int | None


Results = dict[str, Attempt]


@dataclass(frozen=True)
class Track:
    program: Path
    benchmark: Path
    out: Path
    seconds: float

    def run(self, planners: list[str], problems: list[str]) -> None:
        command = [str(self.program), "score", str(self.benchmark), f"--out={self.out}", f"--time-limit={self.seconds}"]
        command += [f"--planner={planner}" for planner in planners]
        subprocess.run([*command, "--only", *problems], check=True, stdout=subprocess.DEVNULL)

    def results(self, planner: str) -> Results:
        entries = map(json.loads, (self.out / "attempts.jsonl").read_text().splitlines())
        attempts = [entry["attempt"] for entry in entries if "attempt" in entry]
        return {
            it["problem"]: Attempt(
                it["status"] == "solved", it["status"] == "invalid_plan", it["seconds"], it["cost"], it["exit_code"]
            )
            for it in attempts
            if it["planner"] == planner
        }

    def domains(self) -> list[list[str]]:
        """Each domain's problems, smallest number first. Copilot's nNN files are broken on purpose."""

        def problems(folder: Path) -> list[str]:
            stems = [file.stem for file in folder.glob("*.pddl") if not re.search(r"domain|^n\d+$", file.stem)]
            stems.sort(key=lambda stem: re.sub(r"\d+", lambda digits: digits[0].zfill(9), stem))
            return [f"{folder.name}/{stem}" for stem in stems]

        return [problems(folder) for folder in sorted(self.benchmark.iterdir()) if folder.is_dir()]


def solved(results: Results) -> set[str]:
    return {problem for problem, attempt in results.items() if attempt.solved}


def compare(title: str, ours: Results, theirs: Results) -> None:
    both = solved(ours) & solved(theirs)
    print(f"\n{title}: {len(ours)} problems")
    print(f"  solved: {len(solved(ours))} against {len(solved(theirs))}")
    print(f"  only by the peer: {', '.join(sorted(solved(theirs) - both)) or 'none'}")
    print(
        f"  invalid plans: {' against '.join(str(sum(it.invalid for it in side.values())) for side in (ours, theirs))}"
    )
    if not both:
        return
    times = statistics.geometric_mean(ours[problem].seconds / theirs[problem].seconds for problem in both)
    print(f"  wall time on the {len(both)} that both solve: {times:.3f} of the peer's (geometric mean)")
    costs = [(ours[problem].cost, theirs[problem].cost) for problem in both]
    ratios = [own / other for own, other in costs if own and other]
    print(f"  cost: {statistics.geometric_mean(ratios or [1.0]):.3f} of the peer's (geometric mean)")
    print(f"  costs that differ: {sum(own != other for own, other in costs)}")


def first_plans(title: str, track: Track, peer: str) -> None:
    track.run(["furnplan", peer], [problem for domain in track.domains() for problem in domain])
    compare(title, track.results("furnplan"), track.results(peer.partition("=")[0]))


def optimal_plans(track: Track, patience: int) -> None:
    for domain in track.domains():
        misses = 0
        for problem in domain:
            track.run(["optimal", LMCUT], [problem])
            if track.results("fd-lmcut")[problem].exit_code == UNSUPPORTED:
                track.run([BLIND], [problem])
            is_solved = any(problem in solved(track.results(name)) for name in ("optimal", "fd-lmcut", "fd-blind"))
            misses = 0 if is_solved else misses + 1
            if misses == patience:
                break
    ours, lmcut, blind = (track.results(name) for name in ("optimal", "fd-lmcut", "fd-blind"))
    for title, theirs in (("LM-cut", {it: lmcut[it] for it in lmcut.keys() - blind.keys()}), ("blind A*", blind)):
        compare(f"--optimal against Fast Downward's {title}", {problem: ours[problem] for problem in theirs}, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path("target/release/furnplan"))
    parser.add_argument("--ipc", type=Path, required=True)
    parser.add_argument("--numeric", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=20, help="for each planner and problem")
    parser.add_argument("--tracks", nargs="+", choices=["first", "numeric", "optimal"])
    parser.add_argument(
        "--patience", type=int, default=-1, help="optimal: leave a domain after this many in a row that nobody solves"
    )
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name in args.tracks or ["first", "numeric", "optimal"]:
        track = Track(args.program, args.numeric if name == "numeric" else args.ipc, args.out / name, args.seconds)
        if name == "optimal":
            optimal_plans(track, args.patience)
        elif name == "first":
            first_plans("furnplan against lama-first", track, LAMA)
        else:
            first_plans("furnplan against ENHSP", track, HADD)


if __name__ == "__main__":
    main()
