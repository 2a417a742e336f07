# A ledger in SQLite: smoke run sqlite.yaml --allow-commands --target URL
version: 1
name: refunds-in-sqlite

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
      - sqlite3
      - -readonly
      - -json
      - -cmd
      - .timeout 2000 # wait while the agent writes
      - ${env.SQLITE_FILE}
      - select id, amount from refunds where customer = '${customer}'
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
