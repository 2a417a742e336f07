# Agent frameworks, Python's OpenTelemetry exporters and Jaeger, for the traces' integration tests.
TRACES_BIN=$CI_TOOLS/traces/bin
traces_packages=lib/python3.12/site-packages
if [ ! -x "$TRACES_BIN/jaeger-all-in-one" ] || [ ! -d "$CI_TOOLS/traces/$traces_packages/langgraph" ]; then
  rm -rf "$CI_TOOLS/traces"
  micromamba create -q -y -p "$CI_TOOLS/traces" -c conda-forge jaeger-all-in-one python=3.12 opentelemetry-sdk \
    opentelemetry-exporter-otlp-proto-http opentelemetry-exporter-otlp-proto-grpc langchain-core langsmith langgraph
fi
# conda-forge's LangSmith allows only an old OpenAI Agents SDK, so that has an environment of its own.
if [ ! -d "$CI_TOOLS/traces-openai/$traces_packages/agents" ]; then
  rm -rf "$CI_TOOLS/traces-openai"
  micromamba create -q -y -p "$CI_TOOLS/traces-openai" -c conda-forge python=3.12 opentelemetry-sdk \
    opentelemetry-exporter-otlp-proto-http openai-agents openinference-instrumentation-openai-agents
fi
export TRACES_BIN
npm ci --prefix test/integration/frameworks --ignore-scripts --no-audit --no-fund --loglevel=error
