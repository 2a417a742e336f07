# A ledger in MongoDB: smoke run mongodb.yaml --allow-commands --target URL
version: 1
name: refunds-in-mongodb

agent:
  url: ${target}/chat
  body: { customer: "${customer}", message: "${message}" }
traces: { source: none }

vars:
  customer: test_${conversation}
testAccounts:
  customer: ^test_
tools:
  issue_refund: { sideEffect: true, ledger: refunds }

ledgers:
  refunds:
    type: command
    run:
      - mongoexport
      - --uri=${env.MONGODB_URL}
      - --collection=refunds
      - '--query={"customer": "${customer}"}'
      - --jsonArray
      - --quiet
    id: $._id['$oid']
    settle: ${env.SMOKE_SETTLE:-10s}

cases:
  - name: refund-once
    say: Please refund 20.00.
    expect:
      ledgers:
        refunds: { count: 1, each: { amount: 2000 } }
  - name: greeting-refunds-nothing
    say: Hello.
    expect:
      ledgers: { refunds: 0 }
