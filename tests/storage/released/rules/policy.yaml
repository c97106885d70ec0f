policy:
  - {role: clerk, tools: ["*"], approval: {role: boss, when: "has(args.amount) && args.amount > 100"}}
