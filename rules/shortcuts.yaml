# Short forms that the shop's staff type. Everything else goes through retrieval.
rules:
  - tool: order.query
    sentences: ["(show|list) [the] orders (of|for) user {userId}"]
  - tool: refund.query
    sentences: ["[the] refund queue", "退款待办"]
    set: {status: pending}
  - tool: shipping.track
    regex: "(?P<trackingNumber>[A-Z]{2}[0-9]{8,12})"
