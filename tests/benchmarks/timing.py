"""Clocks and tables."""

import os
import subprocess
import time

import numpy as np

MARKS = {True: "✓", False: "**✗**", None: ""}


def timed(work):
    """Its outcome, and its seconds of wall and CPU time."""
    began = np.array([time.perf_counter(), time.process_time()])
    outcome = work()
    return outcome, np.array([time.perf_counter(), time.process_time()]) - began


def timed_program(host, algorithm, **parameters):
    """Wall and CPU seconds and peak MiB of one qgis_process."""
    began, command = time.perf_counter(), host.command(f"crowd:{algorithm}", **parameters)
    child = subprocess.Popen(
        command, env=host.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    with child.stderr:
        errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert not status, errors
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 10 else f"{value:.2f}"


def both(seconds):
    return f"{figure(seconds[0])} ({figure(seconds[1])})"


def judged(value, least=-np.inf, most=np.inf):
    """A figure with its verdict, if it has a target."""
    return (
        f"{figure(value)} {MARKS[bool(least <= value <= most) if (least, most) != (-np.inf, np.inf) else None]}".strip()
    )


def table(header, rows):
    lines = [f"| {' | '.join(header)} |", f"|{' --- |' * len(header)}"]
    for cells in rows:
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)
