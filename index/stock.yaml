tools:
  - tool: stock.check
    description: Show how many units of one or more SKUs are in stock. 查询一个或多个商品的库存。
    effect: read
    parameters:
      type: object
      properties:
        skus:
          type: array
          description: SKUs to look up
          items: {type: string, pattern: '^[A-Z]{2,4}-[0-9]{2,5}$'}
          minItems: 1
          uniqueItems: true
          maxItems: 20
        warehouse:
          type: string
          description: Warehouse; all of them if omitted
          enum: [shanghai, shenzhen, chengdu, berlin]
      required: [skus]
      additionalProperties: false
    examples:
      - text: stock for MUG-101
        arguments: {skus: [MUG-101]}
      - text: how many TEE-220 in shanghai
        arguments: {skus: [TEE-220], warehouse: shanghai}
      - text: check inventory of CAP-31 and BAG-408
        arguments: {skus: [CAP-31, BAG-408]}
      - text: is LMP-77 in stock in berlin
        arguments: {skus: [LMP-77], warehouse: berlin}
      - text: 查 MUG-101 的库存
        arguments: {skus: [MUG-101]}
      - text: 深圳仓 TEE-220 还有多少
        arguments: {skus: [TEE-220], warehouse: shenzhen}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT * FROM stock
        WHERE sku IN :skus AND (:warehouse IS NULL OR warehouse = :warehouse)
        ORDER BY sku, warehouse

  - tool: stock.transfer
    description: Move stock from one warehouse to another. 在两个仓库之间调拨库存。
    effect: write
    parameters:
      type: object
      properties:
        sku: {type: string, description: SKU to move, pattern: '^[A-Z]{2,4}-[0-9]{2,5}$'}
        quantity: {type: integer, description: Number of units, minimum: 1, maximum: 10000}
        fromWarehouse:
          type: string
          description: Warehouse the stock leaves
          enum: [shanghai, shenzhen, chengdu, berlin]
        toWarehouse:
          type: string
          description: Warehouse that receives the stock
          enum: [shanghai, shenzhen, chengdu, berlin]
      required: [sku, quantity, fromWarehouse, toWarehouse]
      additionalProperties: false
    examples:
      - text: move 40 MUG-101 from shanghai to chengdu
        arguments: {sku: MUG-101, quantity: 40, fromWarehouse: shanghai, toWarehouse: chengdu}
      - text: transfer 200 units of TEE-220 from shenzhen to berlin
        arguments: {sku: TEE-220, quantity: 200, fromWarehouse: shenzhen, toWarehouse: berlin}
      - text: send 15 CAP-31 to shanghai from chengdu
        arguments: {sku: CAP-31, quantity: 15, fromWarehouse: chengdu, toWarehouse: shanghai}
      - text: stock transfer BAG-408 qty 60 berlin to shenzhen
        arguments: {sku: BAG-408, quantity: 60, fromWarehouse: berlin, toWarehouse: shenzhen}
      - text: 从上海仓调 30 件 MUG-101 到深圳仓
        arguments: {sku: MUG-101, quantity: 30, fromWarehouse: shanghai, toWarehouse: shenzhen}
      - text: 把 LMP-77 从成都调拨 100 个到上海
        arguments: {sku: LMP-77, quantity: 100, fromWarehouse: chengdu, toWarehouse: shanghai}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        INSERT INTO transfers (sku, quantity, from_warehouse, to_warehouse)
        VALUES (:sku, :quantity, :fromWarehouse, :toWarehouse)
        RETURNING *

  - tool: shipping.track
    description: Track a parcel by its tracking number. 按运单号查询物流轨迹。
    effect: read
    parameters:
      type: object
      properties:
        trackingNumber: {type: string, description: Tracking number, pattern: '^[A-Z]{2}[0-9]{8,12}$'}
      required: [trackingNumber]
      additionalProperties: false
    examples:
      - text: track KX10293847
        arguments: {trackingNumber: KX10293847}
      - text: where is parcel QP5566778899
        arguments: {trackingNumber: QP5566778899}
      - text: delivery status for KX77001234
        arguments: {trackingNumber: KX77001234}
      - text: has shipment ZT90817263 arrived
        arguments: {trackingNumber: ZT90817263}
      - text: 查物流 KX10293847
        arguments: {trackingNumber: KX10293847}
      - text: 快递 QP5566778899 到哪了
        arguments: {trackingNumber: QP5566778899}
    execution:
      type: sql
      url: sqlite:///.reach/shop.db
      seed: index/shop.sql
      query: |
        SELECT happened_on, place, event FROM parcel_events
        WHERE tracking_number = :trackingNumber
        ORDER BY happened_on
