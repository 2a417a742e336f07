# A ledger in MariaDB or MySQL: smoke run mariadb.yaml --allow-commands --target URL
# The client reads the host, the user and the password from the file that MARIADB_OPTIONS names.
version: 1
name: refunds-in-mariadb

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
      - mariadb
      - --defaults-file=${env.MARIADB_OPTIONS}
      - --batch
      - --raw
      - --skip-column-names
      - --execute
      # With no rows json_arrayagg gives NULL, which is no list.
      - >-
        select coalesce(json_arrayagg(json_object('id', id, 'amount', amount)), '[]')
        from shop.refunds where customer = '${customer}'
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
