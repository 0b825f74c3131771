"""Time and memory of each command: `python -m benchmarks.commands [usual] [large] [COMMAND...]`.

The model is a chain of reactions with a fitted constant each, and every second species is measured
with noise. Its rival has one saturating step. "Cold" is the first run on these models, with the
solvers already compiled, and "warm" is the second.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import refute
from refute.files import cache_folder

SIZES = {"usual": (10, 20), "large": (100, 200)}  # species, and times
NOISE = 0.02
COMMANDS = {
    "check": "model.ant data.csv --report r.html --json r.json",
    "fit": "model.ant data.csv --plot p.png",
    "profile": "model.ant data.csv --table t.csv",
    "predict": "model.ant data.csv --outputs S1 --table t.csv",
    "compare": "model.ant rival.ant data.csv --table t.csv",
    "challenge": "model.ant rival.ant data.csv --vary init(S0)=0.1:10 --table t.csv",
}


def chain(constants: np.ndarray) -> str:
    names = [f"S{i}" for i in range(len(constants))] + [""]
    return "\n".join(
        f"{names[i]} -> {names[i + 1]}; k{i}*{names[i]}; k{i} = {k}; {names[i]} = {1 + i % 3}"
        for i, k in enumerate(constants)
    )


def write_inputs(folder: Path, species: int, times: int) -> None:
    random = np.random.default_rng(0)
    blank = pd.DataFrame({f"S{i}": np.zeros(times) for i in range(0, species, 2)})
    blank["time"] = np.linspace(0, 20, times)
    table = refute.load(chain(random.uniform(0.5, 2, species)), blank).simulate()
    table["value"] = table["simulated"] + random.normal(0, NOISE, len(table))
    table.pivot(index="time", columns="observable", values="value").to_csv(folder / "data.csv")
    model = chain(np.ones(species))  # the fits start off the truth
    (folder / "model.ant").write_text(model)
    (folder / "rival.ant").write_text(model.replace("k0*S0", "k0*S0/(1 + S0)"))


def run(folder: Path, command: str, cache: Path) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    arguments = [sys.executable, "-m", "refute", command, *COMMANDS[command].split()]
    environment, began = os.environ | {"REFUTE_CACHE": str(cache)}, time.perf_counter()
    process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"refute {command} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    sizes = [name for name in SIZES if name in sys.argv] or SIZES
    commands = [name for name in COMMANDS if name in sys.argv] or COMMANDS
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_inputs(folder := Path(name), species=20, times=20)
            run(folder, "check", cache_folder())  # compiles all the solvers
            write_inputs(folder, *SIZES[size])
            for command in commands:
                shutil.copytree(cache_folder() / "solvers", folder / command / "solvers")
                cold, megabytes = run(folder, command, folder / command)
                warm, _ = run(folder, command, folder / command)
                print(f"{size} {command}: {cold:.1f} s cold, {warm:.1f} s warm, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
