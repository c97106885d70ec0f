tools:
  - tool: order.query
    description: List a user's orders, filtered by date range and status. 查询用户订单列表，支持按时间范围和订单状态过滤。
    effect: read
    parameters:
      type: object
      properties:
        userId: {type: string, description: Unique id of the user}
        startDate: {type: string, description: 'First order date, inclusive', format: date}
        endDate: {type: string, description: 'Last order date, inclusive', format: date}
        status: {type: string, description: Order status, enum: [created, paid, shipped, done]}
      required: [userId]
      additionalProperties: false
    examples:
      - text: list orders for user 10086
        arguments: {userId: '10086'}
      - text: show shipped orders of customer 552
        arguments: {userId: '552', status: shipped}
      - text: user 7731 orders from 2026-01-05 to 2026-01-20
        arguments: {userId: '7731', startDate: '2026-01-05', endDate: '2026-01-20'}
      - text: what has user u_204 ordered
        arguments: {userId: u_204}
      - text: 查询用户 3098 的订单
        arguments: {userId: '3098'}
      - text: 用户 618 待发货的订单
        arguments: {userId: '618', status: paid}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT * FROM orders
        WHERE user_id = :userId
          AND (:status IS NULL OR status = :status)
          AND (:startDate IS NULL OR placed_on >= :startDate)
          AND (:endDate IS NULL OR placed_on <= :endDate)
        ORDER BY placed_on DESC, id
    result: {fields: [id, status, amount, placed_on], maxItems: 20}

  - tool: order.get
    description: Show the details of one order. 查看单个订单的详情。
    effect: read
    parameters:
      type: object
      properties:
        orderId: {type: string, description: 'Order number, digits only', pattern: '^[0-9]{4,12}$'}
        includeHistory: {type: boolean, description: Also return the change history, default: false}
      required: [orderId]
      additionalProperties: false
    examples:
      - text: show order 880123
        arguments: {orderId: '880123'}
      - text: details of order 45012
        arguments: {orderId: '45012'}
      - text: 'open order #77120 with history'
        arguments: {orderId: '77120', includeHistory: true}
      - text: what's in order 30918
        arguments: {orderId: '30918'}
      - text: 查看订单 660245 的详情
        arguments: {orderId: '660245'}
      - text: 订单 51877 买了什么
        arguments: {orderId: '51877'}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT orders.*,
          CASE WHEN :includeHistory THEN
            (SELECT group_concat(happened_on || ' ' || event, '; ') FROM order_events WHERE order_id = orders.id)
          END AS history
        FROM orders WHERE id = :orderId

  - tool: order.overdue
    description: List the overdue orders of all users, which are late to ship. 查询所有超时未发货的订单。
    effect: read
    parameters:
      type: object
      properties:
        startDate: {type: string, description: 'First order date, inclusive', format: date}
        endDate: {type: string, description: 'Last order date, inclusive', format: date}
      additionalProperties: false
    examples:
      - {text: list overdue orders, arguments: {}}
      - {text: which orders are late to ship, arguments: {}}
      - {text: 看看订单里有没有超时还没发货的, arguments: {}}
      - text: overdue orders from 2026-01-05 to 2026-01-20
        arguments: {startDate: '2026-01-05', endDate: '2026-01-20'}
      - {text: find overdue unshipped orders, arguments: {}}
      - {text: 查询超时未发货的订单, arguments: {}}
      - {text: 有哪些订单发货超时了, arguments: {}}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      # The shop promises to ship within three days.
      query: |
        SELECT * FROM orders
        WHERE status = 'paid' AND placed_on < date('now', 'localtime', '-3 days')
          AND (:startDate IS NULL OR placed_on >= :startDate)
          AND (:endDate IS NULL OR placed_on <= :endDate)
        ORDER BY placed_on, id
    result: {fields: [id, user_id, amount, placed_on], maxItems: 20}

  - tool: order.cancel
    description: Cancel an order. 取消一个订单。
    effect: write
    parameters:
      type: object
      properties:
        orderId: {type: string, description: 'Order number, digits only', pattern: '^[0-9]{4,12}$'}
        reason:
          type: string
          description: Why the order is cancelled
          enum: [customer_request, out_of_stock, duplicate, fraud]
        notifyCustomer: {type: boolean, description: Tell the customer about the cancellation, default: true}
      required: [orderId]
      additionalProperties: false
    examples:
      - text: cancel order 880123
        arguments: {orderId: '880123'}
      - text: cancel order 45012, duplicate
        arguments: {orderId: '45012', reason: duplicate}
      - text: void order 77120, out of stock
        arguments: {orderId: '77120', reason: out_of_stock}
      - text: "cancel #30918 for fraud, don't notify the customer"
        arguments: {orderId: '30918', reason: fraud, notifyCustomer: false}
      - text: 取消订单 660245
        arguments: {orderId: '660245'}
      - text: 订单 51877 缺货，取消掉
        arguments: {orderId: '51877', reason: out_of_stock}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO cancellations (order_id, reason, customer_notified)
        VALUES (:orderId, :reason, :notifyCustomer)
        RETURNING *
