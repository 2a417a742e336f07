"""One pytest test for each case of a suite. For the sample system, start `smoke demo payments` and `smoke demo agent`."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

SMOKE = shlex.split(os.environ.get("SMOKE", "smoke"))
SUITE = os.environ.get("SMOKE_SUITE", str(Path(__file__).parents[2] / "cases"))
TARGET = os.environ.get("SMOKE_TARGET", "http://127.0.0.1:8080")


def smoke(*arguments):
    done = subprocess.run([*SMOKE, *arguments, "--format", "json"], capture_output=True, encoding="utf-8")
    # A run that did not pass still prints its report. An invalid suite prints none.
    if not done.stdout:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


@pytest.fixture(scope="session")
def results(request):
    """The chosen cases run once, side by side. Do not add pytest-xdist or reruns: each would send the turns again."""
    chosen = [item.callspec.params["case"] for item in request.session.items if item.originalname == "test_case"]
    report = smoke("run", SUITE, "--target", TARGET, *[f"--case={name}" for name in chosen])
    return {result["name"]: result for result in report["cases"]}


@pytest.mark.parametrize("case", [case["name"] for case in smoke("validate", SUITE)["cases"]])
def test_case(case, results):
    # An inconclusive case is no pass.
    assert results[case]["verdict"] == "passed", "\n".join(finding["message"] for finding in results[case]["findings"])
