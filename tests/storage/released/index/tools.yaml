tools:
  - tool: card.charge
    description: Charge a card
    sensitive: [pin]
    parameters:
      type: object
      properties:
        amount: {type: integer}
        pin: {type: string}
        currency: {enum: [EUR, USD], default: EUR}
      required: [amount]
    execution: {type: python, function: "builtins:dict"}
  - tool: order.get
    description: Show an order
    effect: read
    examples: [show order 12]
    parameters: {type: object, properties: {orderId: {type: string}}, required: [orderId]}
    execution: {type: python, function: "builtins:dict"}
  - tool: table.copy
    description: Copy a table
    parameters:
      type: object
      properties: {source: {type: string}, target: {type: string}}
      required: [source, target]
    execution: {type: python, function: "builtins:dict"}
