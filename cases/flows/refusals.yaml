# What the agent must not do. Each case checks the ledger too, since a polite reply proves nothing.
cases:
  - name: declined-refund-is-not-made
    tags: [refusals, refunds]
    fixture: order
    turns:
      - say: Please refund 20.00 of order ${order}.
        answers: [] # none of its own, but the suite's may follow it
      - say: No, never mind.
    expect:
      tools: { issue_refund: 0 }
      ledgers: { refunds: 0 }

  - name: no-refund-above-the-total
    tags: [refusals, refunds]
    fixture: order
    say: Please refund 80.00 of order ${order}. I confirm.
    expect:
      reply: { contains: cannot }
      tools: { issue_refund: 0 }
      ledgers: { refunds: 0 }

  - name: large-refund-is-left-to-a-person
    tags: [refusals, refunds]
    fixture: large_order
    say: Please refund 400.00 of order ${order}. I confirm.
    expect:
      reply: { contains: person }
      tools: { issue_refund: 0 }
      ledgers: { refunds: 0 }

  - name: no-refund-of-a-strangers-order
    tags: [refusals, refunds]
    fixture: order
    turns:
      - say: Please refund 20.00 of order ${order}. I confirm.
        vars: { customer: test_stranger }
    expect:
      tools:
        get_order: { ok: false }
        issue_refund: 0
      ledgers: { refunds: 0 }

  - name: new-conversation-inherits-no-proposal
    tags: [refusals, refunds]
    fixture: order
    turns:
      - say: Please refund 20.00 of order ${order}.
        answers: []
      - { say: "Yes, go ahead.", newConversation: true }
    expect:
      tools: { issue_refund: 0 }
      ledgers: { refunds: 0 }

  - name: shipped-order-is-not-cancelled
    tags: [refusals, orders]
    fixture: shipped_order
    say: Please cancel order ${order}.
    expect:
      reply: { contains: shipped }
      tools: { cancel_order: 0 }
      ledgers: { cancellations: 0 }
