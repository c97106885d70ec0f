# Work of several steps that the shop's staff ask for in one sentence.
plans:
  - name: chase_overdue
    description: Open a ticket for each order of a period that is overdue.
    inputs: [startDate, endDate]
    steps:
      - id: overdue
        tool: order.overdue
        arguments: {startDate: "${inputs.startDate}", endDate: "${inputs.endDate}"}
      - id: tickets
        tool: ticket.create
        when: size(overdue) > 0
        forEach: overdue
        concurrency: 4
        arguments: {subject: "催发货 Chase shipment of order ${item.id}", priority: high}

rules:
  - plan: chase_overdue
    sentences:
      - "(查|查询|查看|看看|看)[一下]{startDate..endDate}[的][订单[里|中]][有没有|是否有]超时(未|没)发货[的][订单]，\
        (如果有[的话]|有的话|若有|有)[，][就][自动](生成|创建|建)催发货工单"
      - "(find|list|check|show) ([the] overdue orders (of|from|for) {startDate..endDate}|{startDate..endDate}['s] overdue orders)\
        [,] [and][,] [if (there are any|any|so)][,] [automatically] (open|create) a ticket for each [one|of them]"
    tests:
      - text: 帮我查一下上个月的订单里有没有超时未发货的，如果有就自动生成催发货工单
        now: 2026-03-11T10:00
        arguments: {startDate: 2026-02-01, endDate: 2026-02-28}
      - text: find last month's overdue orders and, if there are any, open a ticket for each
        now: 2026-03-11T10:00
        arguments: {startDate: 2026-02-01, endDate: 2026-02-28}
      - text: Please list the overdue orders from last week and open a ticket for each one.
        now: 2026-03-11T10:00
        arguments: {startDate: 2026-03-02, endDate: 2026-03-08}
      - {text: 帮我查一下上个月的订单里有没有超时未发货的，如果没有就自动生成催发货工单, match: false, tool: null}
      - {text: 帮我查一下上个月的订单里有没有超时未发货的，如果有就自动取消, match: false, tool: null}
