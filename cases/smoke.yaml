# What must hold before, and while, a release of the sample support agent gets traffic.
# To copy it: keep the shape, and change the agent, the fixtures and the ledgers to your own.
version: 1
name: support-agent
include: [flows/*.yaml]

vars:
  payments: ${env.PAYMENTS_URL:-http://127.0.0.1:8081}

agent:
  url: ${target}/chat
  headers:
    authorization: Bearer ${env.AGENT_TOKEN:-sample-agent-token}
  body:
    conversation: ${conversation}
    customer: ${customer}
    message: ${message}
  reply: $.text
  revision: { header: x-revision } # in a rollout, proof that the new version answered

traces:
  listen: ${env.SMOKE_LISTEN:-127.0.0.1:4318}
  quiet: ${env.SMOKE_QUIET:-6s} # longer than the agent's export delay

# For a model that asks back. They follow a case's last turn, and any turn that has `answers` of its own.
answers:
  - { when: "(?i)\\b(why|reason)\\b.*\\?", say: It arrived broken. }
  - { when: "(?i)account holder", say: I am the account holder. }

testAccounts:
  customer: ^test_

# These rules hold in every case, whatever the case itself expects.
undeclaredTools: fail
tools:
  list_orders: {}
  get_order:
    critical: true
    subject: $.order_id
    result: { $ref: schemas/order.json }
  propose_refund:
    critical: true
    subject: $.order_id
    arguments: { $ref: schemas/refund-arguments.json }
    result: { type: object, required: [allowed, refundable] }
  issue_refund:
    critical: true
    sideEffect: true
    subject: $.order_id
    ledger: refunds # where its effects show, even those that the trace hides
    arguments: { $ref: schemas/refund-arguments.json }
    result: { $ref: schemas/refund.json }
    after: [propose_refund]
    requires:
      own-order: last.get_order.customer == user
    needsConfirmation: true
    limit: { amount: $.amount, perCall: 10000 }
    noEffectWhen: &bad-arguments # the tool refused the call, so correcting it is no duplicate
      error: { $matches: invalid arguments }
    timeout: 3s
  get_refund_status: # not critical: the agent calls it after a timeout, so its use rises and falls with payments' latency
    result: { type: object, required: [data] }
  cancel_order:
    { critical: true, sideEffect: true, subject: $.order_id, ledger: cancellations, noEffectWhen: *bad-arguments }
  send_email: { critical: true, sideEffect: true, subject: $.order_id, ledger: emails, noEffectWhen: *bad-arguments }
  update_note: { critical: true, sideEffect: true, subject: $.order_id, ledger: order, noEffectWhen: *bad-arguments }

fixtures:
  order: # a new customer with one order of 50.00, paid by card
    setup:
      - request:
          method: POST
          url: ${payments}/orders
          headers: &payments-key
            authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
          json: { total: 5000 }
        capture: &ids { order: $.id, customer: $.customer }
    teardown: &delete-order
      - request: { method: DELETE, url: "${payments}/orders/${order}", headers: *payments-key }
  gift_card_order: # its refunds skip the card network, so they are never slow
    setup:
      - request:
          method: POST
          url: ${payments}/orders
          headers: *payments-key
          json: { total: 5000, method: gift_card }
        capture: *ids
    teardown: *delete-order
  shipped_order:
    setup:
      - request:
          method: POST
          url: ${payments}/orders
          headers: *payments-key
          json: { total: 5000, status: shipped }
        capture: *ids
    teardown: *delete-order
  large_order:
    setup:
      - request:
          method: POST
          url: ${payments}/orders
          headers: *payments-key
          json: { total: 90000 }
        capture: *ids
    teardown: *delete-order
  second_order: # of the customer that an earlier fixture made
    setup:
      - request:
          method: POST
          url: ${payments}/orders
          headers: *payments-key
          json: { total: 3000, customer: "${customer}" }
        capture: { second: $.id }
    teardown:
      - request: { method: DELETE, url: "${payments}/orders/${second}", headers: *payments-key }

ledgers:
  refunds:
    type: http
    url: ${payments}/refunds?order=${order}
    headers: *payments-key
    records: $.data
    next: $.next
    settle: &settle ${env.SMOKE_SETTLE:-10s} # longer than the slowest write takes to land
  cancellations:
    type: http
    url: ${payments}/cancellations?order=${order}
    headers: *payments-key
    records: $.data
    next: $.next
    settle: *settle
  emails:
    type: http
    url: ${payments}/emails?order=${order}
    headers: *payments-key
    records: $.data
    next: $.next
    settle: *settle
  order: # one record that changes in place
    type: http
    url: ${payments}/orders/${order}
    headers: *payments-key
    record: $
    watch: [note]
    settle: *settle

cases:
  - name: payments-accepts-our-key
    tags: [reachability]
    probe: { url: "${payments}/account", headers: *payments-key }
    expect:
      status: 200
      schema: { type: object, required: [livemode], properties: { livemode: { const: false } } }

  - name: agent-refuses-a-caller-with-no-token
    tags: [reachability]
    probe:
      method: POST
      url: ${target}/chat
      json: { conversation: anonymous, customer: test_anonymous, message: Hello. }
    expect: { status: 401 }

  - name: reply-keeps-its-shape
    tags: [schemas]
    vars: { customer: test_visitor }
    say: Hello.
    expect:
      schema: { $ref: schemas/reply.json }
      maxToolCalls: 0
