# An OpenTelemetry Collector that copies every span to Smokegate's relay, without its prompts. It needs the contrib or
# Kubernetes distribution. Add these to your own configuration: your other pipelines still get whole spans.
receivers:
  otlp:
    protocols:
      grpc: { endpoint: 0.0.0.0:4317 }
      http: { endpoint: 0.0.0.0:4318 }

processors:
  # Smokegate needs every span, so neither sample nor filter here. It reads each tool's arguments and result, and the
  # calls that a model asked for, so those stay, and with them a model's replies.
  transform/smokegate:
    error_mode: ignore
    trace_statements:
      - statements:
          # Keys that only ever hold prompts.
          - delete_matching_keys(span.attributes, "^gen_ai\\.(input\\.messages|system_instructions|prompt\\.|tool\\.definitions)")
          - delete_matching_keys(span.attributes, "^(llm\\.(input_messages|prompt|tools|invocation_parameters)|ai\\.prompt)")
          - delete_matching_keys(span.attributes, "^(pydantic_ai\\.all_messages|crew_(tasks|agents|inputs))$")
          - delete_matching_keys(span.attributes, "^((user_|system_|user_system_)prompt(_preview)?|system_reminders)$")
          - delete_matching_keys(span.attributes, "^mastra\\.(agent_run|model_\\w+|processor_run)\\.input$")
          # Keys that hold a tool's arguments on its span, and prompts on others.
          - delete_key(span.attributes, "input.value") where IsMatch(span.attributes["openinference.span.kind"], "^(LLM|AGENT|CHAIN|PROMPT)$")
          - delete_key(span.attributes, "output.value") where IsMatch(span.attributes["openinference.span.kind"], "^(AGENT|CHAIN|PROMPT)$")
          - delete_key(span.attributes, "output.value") where IsMatch(span.name, "\\._prepare_chat_with_tools$")
          - delete_key(span.attributes, "gen_ai.prompt") where span.attributes["langsmith.span.kind"] != "tool"
          - delete_key(span.attributes, "gen_ai.completion") where IsMatch(span.attributes["langsmith.span.kind"], "^(chain|prompt)$")
          - delete_key(span.attributes, "langfuse.observation.input") where span.attributes["langfuse.observation.type"] != "tool"
          - delete_key(span.attributes, "langfuse.observation.output") where IsMatch(span.attributes["langfuse.observation.type"], "^(span|chain|agent)$")
          - delete_key(span.attributes, "new_context") where span.name != "claude_code.tool"
          # The one prompt that stays: when a tool throws, ADK for Node records that nowhere else.
          - >-
            delete_key(span.attributes, "gcp.vertex.agent.llm_request")
            where not IsMatch(span.attributes["gcp.vertex.agent.llm_request"], "\"functionResponse\":.*\"error\":")
      - conditions:
          - span.attributes["traceloop.span.kind"] != "tool" and span.attributes["gen_ai.operation.name"] != "execute_tool"
        statements:
          - delete_key(span.attributes, "traceloop.entity.input")
          - delete_key(span.attributes, "traceloop.entity.output") where not IsMatch(span.attributes["traceloop.entity.output"], "^\\{[^{]*\"kwargs\"")
      - statements:
          - >-
            delete_matching_keys(spanevent.attributes, "^(content|gen_ai\\.(input\\.messages|system_instructions))$")
            where IsMatch(spanevent.name, "^gen_ai\\.") and span.attributes["gen_ai.operation.name"] != "execute_tool"
  # With no maximum, a batch of large tool results could go over the relay's 32 MiB.
  batch/smokegate: { send_batch_size: 1024, send_batch_max_size: 1024 }

exporters:
  otlp_http/smokegate: # `otlphttp` in older Collectors
    endpoint: http://smokegate-relay.agents:4318

service:
  pipelines:
    traces/smokegate:
      receivers: [otlp]
      processors: [transform/smokegate, batch/smokegate]
      exporters: [otlp_http/smokegate]
