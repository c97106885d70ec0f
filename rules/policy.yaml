# Who may do what. A role has only what an entry grants it; `admin` has everything.
policy:
  # viewer: reads, but not about money
  - {role: viewer, tools: [order.query, order.get, stock.check, shipping.track], mask: [phone], rate: 30/minute}

  # support: serves customers, and refunds small amounts on its own
  - role: support
    tools: ["order.*", user.list, refund.query, stock.check, shipping.track, ticket.create]
    mask: [phone]
    rate: 60/minute
    teach: true
  - role: support
    tools: [refund.create]
    when: args.amount <= 5000
    approval: {role: finance, when: args.amount > 500}
    rate: 10/minute

  # finance: all that is about money. A very large refund needs a second person of that role.
  - {role: finance, tools: [order.query, order.get, refund.query, payment.query, "coupon.*"], mask: [phone]}
  - role: finance
    tools: [refund.create]
    approval: {role: finance, when: args.amount > 5000}
