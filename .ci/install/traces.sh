# Agent frameworks, Python's OpenTelemetry exporter and Jaeger, for the traces' integration tests.
TRACES_BIN=$CI_TOOLS/traces/bin
if [ ! -x "$TRACES_BIN/jaeger-all-in-one" ] || [ ! -d "$CI_TOOLS/traces/lib/python3.12/site-packages/grpc" ]; then
  rm -rf "$CI_TOOLS/traces"
  micromamba create -q -y -p "$CI_TOOLS/traces" -c conda-forge \
    jaeger-all-in-one python=3.12 opentelemetry-sdk opentelemetry-exporter-otlp-proto-http opentelemetry-exporter-otlp-proto-grpc langchain-core langsmith
fi
export TRACES_BIN
npm ci --prefix test/integration/frameworks --ignore-scripts --no-audit --no-fund --loglevel=error
