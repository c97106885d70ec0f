tools:
  - tool: refund.create
    description: Refund money on an order. 为订单发起退款。
    effect: write
    parameters:
      type: object
      properties:
        orderId: {type: string, description: 'Order number, digits only', pattern: '^[0-9]{4,12}$'}
        amount: {type: number, description: Amount to refund, minimum: 0.01, maximum: 50000}
        currency:
          type: string
          description: Currency of the amount
          enum: [CNY, USD, EUR]
          default: CNY
        reason: {type: string, description: Why the money is refunded, enum: [damaged, wrong_item, late]}
      required: [orderId, amount]
      additionalProperties: false
    examples:
      - text: refund 50 on order 880123
        arguments: {orderId: '880123', amount: 50}
      - text: issue a $19.99 refund for order 45012
        arguments: {orderId: '45012', amount: 19.99, currency: USD}
      - text: refund order 77120, 120 CNY, damaged
        arguments: {orderId: '77120', amount: 120, currency: CNY, reason: damaged}
      - text: give 35 back on order 30918, wrong item
        arguments: {orderId: '30918', amount: 35, reason: wrong_item}
      - text: 给订单 660245 退款 80 元
        arguments: {orderId: '660245', amount: 80, currency: CNY}
      - text: 订单 51877 破损，退 45
        arguments: {orderId: '51877', amount: 45, reason: damaged}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO refunds (order_id, amount, currency, reason)
        VALUES (:orderId, :amount, :currency, :reason)
        RETURNING *

  - tool: refund.query
    description: List refunds by order, status or date range. 按订单、状态或日期查询退款记录。
    effect: read
    parameters:
      type: object
      properties:
        orderId: {type: string, description: 'Order number, digits only', pattern: '^[0-9]{4,12}$'}
        status: {type: string, description: Refund status, enum: [pending, approved, rejected]}
        startDate: {type: string, description: 'First request date, inclusive', format: date}
        endDate: {type: string, description: 'Last request date, inclusive', format: date}
      required: []
      additionalProperties: false
    examples:
      - text: list pending refunds
        arguments: {status: pending}
      - text: refund status of order 880123
        arguments: {orderId: '880123'}
      - text: refunds between 2026-01-01 and 2026-01-15
        arguments: {startDate: '2026-01-01', endDate: '2026-01-15'}
      - text: any rejected refunds on order 45012
        arguments: {orderId: '45012', status: rejected}
      - text: 查订单 660245 的退款进度
        arguments: {orderId: '660245'}
      - text: 待审核的退款记录
        arguments: {status: pending}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT * FROM refunds
        WHERE (:orderId IS NULL OR order_id = :orderId)
          AND (:status IS NULL OR status = :status)
          AND (:startDate IS NULL OR requested_on >= :startDate)
          AND (:endDate IS NULL OR requested_on <= :endDate)
        ORDER BY requested_on DESC, id
    result: {maxItems: 20}

  - tool: payment.query
    description: List payments by method, outcome, amount or date range. 按支付方式、结果、金额或日期查询支付流水。
    effect: read
    parameters:
      type: object
      properties:
        method:
          type: string
          description: Payment method
          enum: [card, wallet, bank_transfer, cash_on_delivery]
        status: {type: string, description: Outcome, enum: [succeeded, failed, disputed]}
        minAmount: {type: number, description: 'Smallest amount, inclusive', minimum: 0}
        maxAmount: {type: number, description: 'Largest amount, inclusive', minimum: 0}
        startDate: {type: string, description: 'First payment date, inclusive', format: date}
        endDate: {type: string, description: 'Last payment date, inclusive', format: date}
        limit: {type: integer, description: Most rows to return, minimum: 1, maximum: 200, default: 50}
      required: []
      additionalProperties: false
    examples:
      - text: list failed payments
        arguments: {status: failed}
      - text: card payments of at least 300
        arguments: {method: card, minAmount: 300}
      - text: payments from 2026-01-10 to 2026-01-12, limit 20
        arguments: {limit: 20, startDate: '2026-01-10', endDate: '2026-01-12'}
      - text: wallet transactions between 50 and 100
        arguments: {method: wallet, minAmount: 50, maxAmount: 100}
      - text: 查支付失败的流水
        arguments: {status: failed}
      - text: 2026年1月8日的货到付款支付记录
        arguments: {method: cash_on_delivery, startDate: '2026-01-08', endDate: '2026-01-08'}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT * FROM payments
        WHERE (:method IS NULL OR method = :method)
          AND (:status IS NULL OR status = :status)
          AND (:minAmount IS NULL OR amount >= :minAmount)
          AND (:maxAmount IS NULL OR amount <= :maxAmount)
          AND (:startDate IS NULL OR paid_on >= :startDate)
          AND (:endDate IS NULL OR paid_on <= :endDate)
        ORDER BY paid_on DESC, id
        LIMIT :limit
