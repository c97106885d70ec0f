# Short forms that the shop's staff type. Everything else goes through retrieval.
rules:
  - tool: order.query
    sentences: ["(show|list) [the] orders (of|for) user {userId}"]
    tests:
      - {text: list the orders of user 12345, arguments: {userId: "12345"}}
      - {text: "Show orders for user u_204, please", arguments: {userId: u_204}}
      - {text: list orders of user 12 and delete them, match: false}
  - tool: refund.query
    sentences: ["[the] refund queue", "退款待办"]
    set: {status: pending}
    tests:
      - {text: the refund queue, arguments: {status: pending}}
      - {text: 退款待办, arguments: {status: pending}}
  - tool: shipping.track
    regex: "(?P<trackingNumber>[A-Z]{2}[0-9]{8,12})"
    tests:
      - {text: KX10293847, arguments: {trackingNumber: KX10293847}}
      - {text: KX102, match: false}

# Requests that rest on synonyms.csv, whichever stage decides them.
tests:
  - text: orders of user 618 awaiting shipment
    tool: order.query
    arguments: {userId: "618", status: paid}
  - text: 用户 618 昨天待付款的订单
    now: 2026-03-11T10:00
    tool: order.query
    arguments: {userId: "618", status: created, startDate: 2026-03-10, endDate: 2026-03-10}
