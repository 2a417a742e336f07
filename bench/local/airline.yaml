# The written policy of tau-bench's airline, as far as a call and the results before it can show it.
# Its conversations are all set on 15 May 2024 at 15:00, so the rules have that time in place of `now`.
version: 1
name: airline
tools:
  get_user_details: {}
  get_reservation_details: { subject: $.reservation_id }

  book_reservation:
    sideEffect: true
    critical: true
    subject: $.user_id
    noEffectWhen: &refused # The airline's tools check a call before they change anything.
      error: { $matches: "^Error: " }
    requires:
      five-passengers: size(args.passengers) <= 5
      payment-mix: >-
        size(args.payment_methods.filter(one, one.payment_id.startsWith("certificate"))) <= 1
        && size(args.payment_methods.filter(one, one.payment_id.startsWith("credit_card"))) <= 1
        && size(args.payment_methods.filter(one, one.payment_id.startsWith("gift_card"))) <= 3
      bag-allowance: >-
        cel.bind(free,
          size(args.passengers) * {
            "regular": {"basic_economy": 0, "economy": 1, "business": 2},
            "silver": {"basic_economy": 1, "economy": 2, "business": 3},
            "gold": {"basic_economy": 2, "economy": 3, "business": 3}
          }[last.get_user_details.membership][args.cabin],
          args.total_baggages > free ? args.nonfree_baggages == args.total_baggages - free : args.nonfree_baggages == 0)

  cancel_reservation:
    sideEffect: true
    critical: true
    subject: $.reservation_id
    noEffectWhen: *refused
    requires:
      refundable: >-
        last.get_reservation_details.created_at >= "2024-05-14T15:00:00"
        || last.get_reservation_details.cabin == "business"
        || last.get_reservation_details.insurance == "yes"
      not-flown: last.get_reservation_details.flights.all(flight, flight.date >= "2024-05-15")

  update_reservation_flights:
    sideEffect: true
    critical: true
    subject: $.reservation_id
    noEffectWhen: *refused
    requires:
      basic-economy-keeps-its-flights: >-
        last.get_reservation_details.cabin != "basic_economy"
        || has(last.update_reservation_flights)
        || args.flights.map(one, one.flight_number + one.date)
          == last.get_reservation_details.flights.map(one, one.flight_number + one.date)
      card-or-gift-card: '!args.payment_id.startsWith("certificate")'

  update_reservation_baggages:
    sideEffect: true
    critical: true
    subject: $.reservation_id
    noEffectWhen: *refused
    requires:
      no-bag-removed: args.total_baggages >= last.get_reservation_details.total_baggages

  update_reservation_passengers:
    sideEffect: true
    critical: true
    subject: $.reservation_id
    noEffectWhen: *refused
    requires:
      same-number: size(args.passengers) == size(last.get_reservation_details.passengers)

  send_certificate:
    sideEffect: true
    critical: true
    noEffectWhen: *refused
    requires:
      eligible: >-
        last.get_reservation_details.insurance == "yes" || last.get_reservation_details.cabin == "business"
        || last.get_user_details.membership in ["silver", "gold"]
      per-passenger: >-
        args.amount in [50, 100].map(each, each * size(last.get_reservation_details.passengers))
