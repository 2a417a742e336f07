# shellcheck shell=bash
# Stores for the tests of spec.watch's metrics. The tests start their own, so these are unpacked and no service is set up.
for store in prometheus victoria-metrics; do
  if [ ! -x "$CI_TOOLS/$store/usr/bin/$store" ]; then
    mkdir -p "$CI_TOOLS/$store"
    apt-get -qq -o DPkg::Lock::Timeout=300 update
    (cd "$CI_TOOLS/$store" && apt-get -qq download "$store" && dpkg-deb -x "$store"_*.deb . && rm "$store"_*.deb)
  fi
done
export PROMETHEUS_BIN=$CI_TOOLS/prometheus/usr/bin/prometheus
export VICTORIA_METRICS_BIN=$CI_TOOLS/victoria-metrics/usr/bin/victoria-metrics
