# pytest, for the test of examples/pytest.
PYTEST_BIN=$CI_TOOLS/pytest/bin/pytest
if [ ! -x "$PYTEST_BIN" ]; then
  rm -rf "$CI_TOOLS/pytest"
  micromamba create -q -y -p "$CI_TOOLS/pytest" -c conda-forge python=3.12 pytest
fi
export PYTEST_BIN
