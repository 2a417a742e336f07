# shellcheck shell=bash
# Prometheus, for the tests of spec.watch's metrics. They start their own, so it is unpacked and no service is set up.
PROMETHEUS_BIN=$CI_TOOLS/prometheus/usr/bin/prometheus
if [ ! -x "$PROMETHEUS_BIN" ]; then
  mkdir -p "$CI_TOOLS/prometheus"
  apt-get -qq -o DPkg::Lock::Timeout=300 update
  (cd "$CI_TOOLS/prometheus" && apt-get -qq download prometheus && dpkg-deb -x prometheus_*.deb . && rm prometheus_*.deb)
fi
export PROMETHEUS_BIN
