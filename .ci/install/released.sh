# shellcheck shell=bash
# Each release, built from the history, for the tests of an upgrade from it.
export SMOKEGATE_RELEASED=${SMOKEGATE_RELEASED:-$CI_TOOLS/released}
for release in 94255ee 6355798; do
  if [ ! -f "$SMOKEGATE_RELEASED/$release/dist/smoke.js" ]; then
    mkdir -p "$SMOKEGATE_RELEASED/$release"
    git archive "$release" | tar -x -C "$SMOKEGATE_RELEASED/$release"
    (cd "$SMOKEGATE_RELEASED/$release" && npm ci --ignore-scripts && npm run -s build)
  fi
done
