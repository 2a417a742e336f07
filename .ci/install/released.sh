# shellcheck shell=bash
# The last release, built from the history, for the test of an upgrade from it.
export SMOKEGATE_RELEASED=${SMOKEGATE_RELEASED:-$CI_TOOLS/released}
if [ ! -f "$SMOKEGATE_RELEASED/dist/smoke.js" ]; then
  mkdir -p "$SMOKEGATE_RELEASED"
  git archive 94255ee | tar -x -C "$SMOKEGATE_RELEASED"
  (cd "$SMOKEGATE_RELEASED" && npm ci --ignore-scripts && npm run -s build)
fi
