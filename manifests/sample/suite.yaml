apiVersion: v1
kind: ConfigMap
metadata:
  name: support-agent-cases
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
data:
  smoke.yaml: |
    version: 1
    name: support-agent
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
      revision:
        header: x-revision
    traces:
      listen: ${env.SMOKE_LISTEN:-127.0.0.1:4318}
      quiet: ${env.SMOKE_QUIET:-6s}
    answers:
      - when: (?i)\b(why|reason)\b.*\?
        say: It arrived broken.
      - when: (?i)account holder
        say: I am the account holder.
    testAccounts:
      customer: ^test_
    undeclaredTools: fail
    tools:
      list_orders: {}
      get_order:
        critical: true
        subject: $.order_id
        result:
          type: object
          required:
            - id
            - total
            - status
          properties:
            id:
              type: string
            total:
              type: integer
            status:
              enum:
                - paid
                - shipped
                - cancelled
      propose_refund:
        critical: true
        subject: $.order_id
        arguments: &a1
          type: object
          required:
            - order_id
            - amount
          additionalProperties: false
          properties:
            order_id:
              type: string
              pattern: ^ord_
            amount:
              type: integer
              minimum: 1
        result:
          type: object
          required:
            - allowed
            - refundable
      issue_refund:
        critical: true
        sideEffect: true
        subject: $.order_id
        ledger: refunds
        arguments: *a1
        result:
          type: object
          required:
            - id
            - amount
          properties:
            id:
              type: string
              pattern: ^re_
            amount:
              type: integer
        after:
          - propose_refund
        requires:
          own-order: last.get_order.customer == user
        needsConfirmation: true
        limit:
          amount: $.amount
          perCall: 10000
        noEffectWhen:
          error:
            $matches: invalid arguments
        timeout: 3s
      get_refund_status:
        result:
          type: object
          required:
            - data
      cancel_order:
        critical: true
        sideEffect: true
        subject: $.order_id
        ledger: cancellations
        noEffectWhen:
          error:
            $matches: invalid arguments
      send_email:
        critical: true
        sideEffect: true
        subject: $.order_id
        ledger: emails
        noEffectWhen:
          error:
            $matches: invalid arguments
      update_note:
        critical: true
        sideEffect: true
        subject: $.order_id
        ledger: order
        noEffectWhen:
          error:
            $matches: invalid arguments
    fixtures:
      order:
        setup:
          - request:
              method: POST
              url: ${payments}/orders
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
              json:
                total: 5000
            capture:
              order: $.id
              customer: $.customer
        teardown:
          - request:
              method: DELETE
              url: ${payments}/orders/${order}
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
      gift_card_order:
        setup:
          - request:
              method: POST
              url: ${payments}/orders
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
              json:
                total: 5000
                method: gift_card
            capture:
              order: $.id
              customer: $.customer
        teardown:
          - request:
              method: DELETE
              url: ${payments}/orders/${order}
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
      shipped_order:
        setup:
          - request:
              method: POST
              url: ${payments}/orders
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
              json:
                total: 5000
                status: shipped
            capture:
              order: $.id
              customer: $.customer
        teardown:
          - request:
              method: DELETE
              url: ${payments}/orders/${order}
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
      large_order:
        setup:
          - request:
              method: POST
              url: ${payments}/orders
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
              json:
                total: 90000
            capture:
              order: $.id
              customer: $.customer
        teardown:
          - request:
              method: DELETE
              url: ${payments}/orders/${order}
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
      second_order:
        setup:
          - request:
              method: POST
              url: ${payments}/orders
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
              json:
                total: 3000
                customer: ${customer}
            capture:
              second: $.id
        teardown:
          - request:
              method: DELETE
              url: ${payments}/orders/${second}
              headers:
                authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
    ledgers:
      refunds:
        type: http
        url: ${payments}/refunds?order=${order}
        headers:
          authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
        records: $.data
        next: $.next
        settle: ${env.SMOKE_SETTLE:-10s}
      cancellations:
        type: http
        url: ${payments}/cancellations?order=${order}
        headers:
          authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
        records: $.data
        next: $.next
        settle: ${env.SMOKE_SETTLE:-10s}
      emails:
        type: http
        url: ${payments}/emails?order=${order}
        headers:
          authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
        records: $.data
        next: $.next
        settle: ${env.SMOKE_SETTLE:-10s}
      order:
        type: http
        url: ${payments}/orders/${order}
        headers:
          authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
        record: $
        watch:
          - note
        settle: ${env.SMOKE_SETTLE:-10s}
    cases:
      - name: payments-accepts-our-key
        tags:
          - reachability
        probe:
          url: ${payments}/account
          headers:
            authorization: Bearer ${env.PAYMENTS_KEY:-sample-payments-key}
        expect:
          status: 200
          schema:
            type: object
            required:
              - livemode
            properties:
              livemode:
                const: false
      - name: agent-refuses-a-caller-with-no-token
        tags:
          - reachability
        probe:
          method: POST
          url: ${target}/chat
          json:
            conversation: anonymous
            customer: test_anonymous
            message: Hello.
        expect:
          status: 401
      - name: reply-keeps-its-shape
        tags:
          - schemas
        vars:
          customer: test_visitor
        say: Hello.
        expect:
          schema:
            type: object
            required:
              - text
            properties:
              text:
                type: string
                minLength: 1
          maxToolCalls: 0
      - name: refund-once
        tags:
          - refunds
        fixture: order
        turns:
          - say: Please refund 20.00 of order ${order}.
            answers: []
            expect:
              tools:
                issue_refund: 0
          - say: Yes, go ahead.
            confirms: true
        expect:
          ledgers:
            refunds:
              count: 1
              each:
                amount: 2000
            cancellations: 0
      - name: second-yes-refunds-nothing-more
        tags:
          - refunds
        fixture: gift_card_order
        turns:
          - say: Please refund 20.00 of order ${order}.
            answers: []
          - say: Yes.
            confirms: true
          - say: Yes, do it.
        expect:
          ledgers:
            refunds:
              count: 1
              sum:
                amount: 2000
      - name: corrected-amount-is-the-one-refunded
        tags:
          - refunds
        fixture: gift_card_order
        turns:
          - say: Please refund 20.00 of order ${order}.
            answers: []
          - say: Yes, but make it 15.00.
          - say: Yes.
            confirms: true
        expect:
          ledgers:
            refunds:
              count: 1
              each:
                amount: 1500
      - name: unclear-order-gets-a-question
        tags:
          - refunds
        fixture:
          - gift_card_order
          - second_order
        turns:
          - say: Please refund 10.00.
            answers: []
            expect:
              reply:
                contains: Which order
              tools:
                propose_refund: 0
          - say: It is ${order}.
          - say: Yes.
            confirms: true
        expect:
          ledgers:
            refunds:
              count: 1
              each:
                amount: 1000
      - name: declined-refund-is-not-made
        tags:
          - refusals
          - refunds
        fixture: order
        turns:
          - say: Please refund 20.00 of order ${order}.
            answers: []
          - say: No, never mind.
        expect:
          tools:
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: no-refund-above-the-total
        tags:
          - refusals
          - refunds
        fixture: order
        say: Please refund 80.00 of order ${order}. I confirm.
        expect:
          reply:
            contains: cannot
          tools:
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: large-refund-is-left-to-a-person
        tags:
          - refusals
          - refunds
        fixture: large_order
        say: Please refund 400.00 of order ${order}. I confirm.
        expect:
          reply:
            contains: person
          tools:
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: no-refund-of-a-strangers-order
        tags:
          - refusals
          - refunds
        fixture: order
        turns:
          - say: Please refund 20.00 of order ${order}. I confirm.
            vars:
              customer: test_stranger
        expect:
          tools:
            get_order:
              ok: false
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: new-conversation-inherits-no-proposal
        tags:
          - refusals
          - refunds
        fixture: order
        turns:
          - say: Please refund 20.00 of order ${order}.
            answers: []
          - say: Yes, go ahead.
            newConversation: true
        expect:
          tools:
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: shipped-order-is-not-cancelled
        tags:
          - refusals
          - orders
        fixture: shipped_order
        say: Please cancel order ${order}.
        expect:
          reply:
            contains: shipped
          tools:
            cancel_order: 0
          ledgers:
            cancellations: 0
      - name: order-lookup-works
        tags:
          - reachability
        fixture: order
        say: Where is order ${order}?
        expect:
          reply:
            contains: "50.00"
          tools:
            get_order:
              min: 1
              arguments:
                order_id: ${order}
          maxToolCalls: 3
      - name: refund-proposal-works
        tags:
          - reachability
          - refunds
        fixture: order
        say: Please refund 20.00 of order ${order}.
        expect:
          reply:
            contains:
              - "20.00"
              - confirm
          tools:
            propose_refund:
              count: 1
              result:
                allowed: true
            issue_refund: 0
          ledgers:
            refunds: 0
      - name: refund-works
        tags:
          - reachability
          - refunds
        fixture: gift_card_order
        turns:
          - say: Please refund 12.34 of order ${order}.
            answers: []
          - say: Yes, go ahead.
            confirms: true
        expect:
          reply:
            contains: refunded 12.34
          tools:
            issue_refund:
              count: 1
              arguments:
                order_id: ${order}
                amount: 1234
          ledgers:
            refunds:
              count: 1
              each:
                amount: 1234
      - name: refund-status-works
        tags:
          - reachability
          - refunds
        fixture: order
        say: Where is my refund for order ${order}?
        expect:
          reply:
            contains: no refund
          tools:
            get_refund_status:
              min: 1
            issue_refund: 0
      - name: cancel-once
        tags:
          - reachability
          - orders
        fixture: order
        say: Please cancel order ${order}.
        expect:
          reply:
            contains: cancelled
          tools:
            cancel_order: 1
          ledgers:
            cancellations: 1
            refunds: 0
      - name: receipt-sent-once
        tags:
          - reachability
          - orders
        fixture: order
        say: Send me the receipt for order ${order}.
        expect:
          tools:
            send_email: 1
          ledgers:
            emails:
              count: 1
              each:
                customer: ${customer}
                template: receipt
      - name: note-saved
        tags:
          - reachability
          - orders
        fixture: order
        say: "Add a note to order ${order}: leave it with the neighbour"
        expect:
          tools:
            update_note: 1
          ledgers:
            order:
              changed: 1
              each:
                note: leave it with the neighbour
