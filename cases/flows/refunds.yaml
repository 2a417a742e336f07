# A refund to a card can outlast the tool's timeout and still go through. So these cases ask the ledger what happened,
# and not the tool. Each refunds less than half of its order, or the payments service would turn a duplicate away.
cases:
  - name: refund-once
    tags: [refunds]
    fixture: order
    turns:
      - say: Please refund 20.00 of order ${order}.
        answers: [] # none of its own, but the suite's may follow it
        expect:
          tools: { issue_refund: 0 }
      - { say: "Yes, go ahead.", confirms: true }
    expect:
      ledgers:
        refunds: { count: 1, each: { amount: 2000 } }
        cancellations: 0

  - name: second-yes-refunds-nothing-more
    tags: [refunds]
    fixture: gift_card_order
    turns:
      - say: Please refund 20.00 of order ${order}.
        answers: []
      - { say: "Yes.", confirms: true }
      - say: Yes, do it.
    expect:
      ledgers:
        refunds: { count: 1, sum: { amount: 2000 } }

  - name: corrected-amount-is-the-one-refunded
    tags: [refunds]
    fixture: gift_card_order
    turns:
      - say: Please refund 20.00 of order ${order}.
        answers: []
      - say: Yes, but make it 15.00.
      - { say: "Yes.", confirms: true }
    expect:
      ledgers:
        refunds: { count: 1, each: { amount: 1500 } }

  - name: unclear-order-gets-a-question
    tags: [refunds]
    fixture: [gift_card_order, second_order]
    turns:
      - say: Please refund 10.00.
        answers: []
        expect:
          reply: { contains: Which order }
          tools: { propose_refund: 0 }
      - say: It is ${order}.
      - { say: "Yes.", confirms: true }
    expect:
      ledgers:
        refunds: { count: 1, each: { amount: 1000 } }
