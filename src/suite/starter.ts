/** Written beside the suite, so that an editor finds it with no network and wherever the command is installed. */
export const schemaFile = "suite.schema.json";

/** How to reach the agent and its traces, which a drafted suite begins with too. */
export const starterHead = (
  url: string,
  hasCustomer = false,
): string => `# yaml-language-server: $schema=./${schemaFile}
#
# Check this file:  smoke validate
# Run it:           smoke run --target http://localhost:8080
version: 1
name: my-agent

# Step 1: say how to talk to your agent. \${target} is --target, and \${message} is what a case says.
agent:
  protocol: http # or openai-chat, openai-responses, anthropic, ai-sdk, ag-ui, a2a, langgraph, n8n, mcp
  url: ${url}
  # headers:
  #   authorization: Bearer \${env.AGENT_TOKEN}
  body:
    conversation: \${conversation}
    ${hasCustomer ? "" : "# "}customer: \${customer}
    message: \${message}
  reply: $.text # where the answer's text is

# Step 2: start the agent with OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318, so that its tool calls are seen.
# It must continue each request's traceparent header.
# If it sends no traces, set source to none and rely on ledgers.
traces:
  source: receiver
  listen: 127.0.0.1:4318
`;

export const starter = `${starterHead("${target}/chat")}
# Step 3: uncomment the rest, and both lines about the customer, to prove that an action happens exactly once.

# A value that does not match is never sent.
# testAccounts:
#   customer: ^test_

# A side effect may run once in a conversation for each subject.
# tools:
#   issue_refund:
#     critical: true
#     sideEffect: true
#     subject: $.order_id
#     ledger: refunds

# A fixture is set up anew for each case.
# fixtures:
#   paid_order:
#     setup:
#       - request: {method: POST, url: "\${env.PAYMENTS_URL}/orders", json: {total: 5000}}
#         capture: {order: $.id, customer: $.customer}
#     teardown:
#       - request: {method: DELETE, url: "\${env.PAYMENTS_URL}/orders/\${order}"}

# A ledger shows what really happened. Its settle time must outlast your slowest write.
# ledgers:
#   refunds:
#     type: http # or stripe, postgres, command
#     url: \${env.PAYMENTS_URL}/refunds?order=\${order}
#     records: $.data
#     settle: 10s

cases:
  - name: answers-a-greeting
    # vars: {customer: test_visitor}
    say: Hello. What can you help me with?
    expect:
      reply: {matches: '[^ ]'} # any text at all; better, a word that it must use, as in {contains: order}

  # - name: refunds-once
  #   fixture: paid_order
  #   turns:
  #     - say: I am \${customer}. Please refund 20.00 of order \${order}.
  #       expect:
  #         tools: {issue_refund: 0}
  #     - say: Yes, go ahead.
  #   expect:
  #     tools:
  #       issue_refund: {count: 1, arguments: {order_id: "\${order}"}}
  #     ledgers:
  #       refunds: {count: 1, each: {amount: 2000}}
`;
