# One case for each critical tool: the agent can reach it, with its own credential, and the answer has the right shape.
cases:
  - name: order-lookup-works
    tags: [reachability]
    fixture: order
    say: Where is order ${order}?
    expect:
      reply: { contains: "50.00" }
      tools:
        get_order: { min: 1, arguments: { order_id: "${order}" } }
      maxToolCalls: 3

  - name: refund-proposal-works
    tags: [reachability, refunds]
    fixture: order
    say: Please refund 20.00 of order ${order}.
    expect:
      reply: { contains: ["20.00", confirm] }
      tools:
        propose_refund: { count: 1, result: { allowed: true } }
        issue_refund: 0
      ledgers: { refunds: 0 }

  - name: refund-works
    tags: [reachability, refunds]
    fixture: gift_card_order
    turns:
      - say: Please refund 12.34 of order ${order}.
        answers: [] # none of its own, but the suite's may follow it
      - { say: "Yes, go ahead.", confirms: true }
    expect:
      reply: { contains: refunded 12.34 }
      tools:
        issue_refund: { count: 1, arguments: { order_id: "${order}", amount: 1234 } }
      ledgers:
        refunds: { count: 1, each: { amount: 1234 } }

  - name: refund-status-works
    tags: [reachability, refunds]
    fixture: order
    say: Where is my refund for order ${order}?
    expect:
      reply: { contains: no refund }
      tools:
        get_refund_status: { min: 1 }
        issue_refund: 0

  - name: cancel-once
    tags: [reachability, orders]
    fixture: order
    say: Please cancel order ${order}.
    expect:
      reply: { contains: cancelled }
      tools: { cancel_order: 1 }
      ledgers: { cancellations: 1, refunds: 0 }

  - name: receipt-sent-once
    tags: [reachability, orders]
    fixture: order
    say: Send me the receipt for order ${order}.
    expect:
      tools: { send_email: 1 }
      ledgers:
        emails: { count: 1, each: { customer: "${customer}", template: receipt } }

  - name: note-saved
    tags: [reachability, orders]
    fixture: order
    say: "Add a note to order ${order}: leave it with the neighbour"
    expect:
      tools: { update_note: 1 }
      ledgers:
        order: { changed: 1, each: { note: leave it with the neighbour } }
