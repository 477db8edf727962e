import re
import subprocess
import sys

from producers.simulator import Simulation


def test_the_demo_finds_most_of_what_it_planted_and_writes_its_report(tmp_path):
    command = [sys.executable, "-m", "meterwatch", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    counts = r"Found (\d+) of (\d+) planted events in 40 homes.*\nOf (\d+) alerts, (\d+) were false"
    found, planted, alerts, false = map(int, re.search(counts, done.stdout).groups())
    assert planted == len(Simulation(40, 180).planted())
    assert done.stdout.count("Missed on ") == planted - found < planted / 3
    assert done.stdout.count("a false alert") == false < alerts / 3
    assert (tmp_path / "meterwatch-demo.html").read_text("utf-8").startswith("<!doctype html>")
