tools:
  - tool: ticket.create
    description: Open a customer support ticket. 创建客服工单。
    effect: write
    parameters:
      type: object
      properties:
        subject: {type: string, description: One-line subject, minLength: 1, maxLength: 120}
        priority:
          type: string
          description: Priority
          enum: [low, normal, high, urgent]
          default: normal
        contactEmail: {type: string, description: Customer's email address, format: email}
      required: [subject]
      additionalProperties: false
    examples:
      - text: open a ticket "Cannot log in"
        arguments: {subject: Cannot log in}
      - text: create a high priority ticket "Box arrived empty"
        arguments: {subject: Box arrived empty, priority: high}
      - text: new ticket "Size chart is wrong" for mira@example.com
        arguments: {subject: Size chart is wrong, contactEmail: mira@example.com}
      - text: 'file an urgent support ticket: "Checkout page is blank"'
        arguments: {subject: Checkout page is blank, priority: urgent}
      - text: 创建工单“收不到验证码”
        arguments: {subject: 收不到验证码}
      - text: 提个紧急工单，主题“页面打不开”
        arguments: {subject: 页面打不开, priority: urgent}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO tickets (subject, priority, contact_email)
        VALUES (:subject, :priority, :contactEmail)
        RETURNING *

  - tool: coupon.create
    description: Create a percentage discount coupon. 创建百分比折扣优惠券。
    effect: write
    parameters:
      type: object
      properties:
        code: {type: string, description: Coupon code, pattern: '^[A-Z0-9]{4,16}$'}
        percentOff: {type: integer, description: Percentage taken off the price, minimum: 1, maximum: 90}
        maxUses: {type: integer, description: How many times it can be used, minimum: 1, maximum: 100000}
        expiresOn: {type: string, description: Last day it is valid, format: date}
      required: [code, percentOff]
      additionalProperties: false
    examples:
      - text: create coupon HELLO10 for 10% off
        arguments: {code: HELLO10, percentOff: 10}
      - text: new coupon VIPCLUB, 25 percent off, max 100 uses
        arguments: {code: VIPCLUB, percentOff: 25, maxUses: 100}
      - text: add promo code SUNNY 15% off expiring 2026-06-30
        arguments: {code: SUNNY, percentOff: 15, expiresOn: '2026-06-30'}
      - text: make a 5% discount code THANKS
        arguments: {code: THANKS, percentOff: 5}
      - text: 创建优惠券 NEWBIE，减 20%
        arguments: {code: NEWBIE, percentOff: 20}
      - text: 新建优惠码 AUTUMN，优惠 30%，限用 500 次
        arguments: {code: AUTUMN, percentOff: 30, maxUses: 500}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO coupons (code, percent_off, max_uses, expires_on)
        VALUES (:code, :percentOff, :maxUses, :expiresOn)
        RETURNING *

  - tool: coupon.disable
    description: Disable a coupon so that nobody can use it. 停用一张优惠券。
    effect: write
    parameters:
      type: object
      properties:
        code: {type: string, description: Coupon code, pattern: '^[A-Z0-9]{4,16}$'}
      required: [code]
      additionalProperties: false
    examples:
      - text: disable coupon HELLO10
        arguments: {code: HELLO10}
      - text: turn off promo code SUNNY
        arguments: {code: SUNNY}
      - text: deactivate VIPCLUB
        arguments: {code: VIPCLUB}
      - text: kill the THANKS discount code
        arguments: {code: THANKS}
      - text: 停用优惠券 NEWBIE
        arguments: {code: NEWBIE}
      - text: 把优惠码 AUTUMN 作废
        arguments: {code: AUTUMN}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO disabled_coupons (code) VALUES (:code)
        RETURNING *
