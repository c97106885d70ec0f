synonyms:
  - {tool: task.list, parameter: state, value: open, phrases: [unfinished, outstanding, 未完成]}
  - {tool: task.list, parameter: state, value: done, phrases: [finished, completed, 已完成]}
  - {tool: "task.*", parameter: priority, value: high, phrases: [urgent, important, 紧急]}

rules:
  - tool: task.list
    sentences: ["(todo|to-do)", "待办"]
    set: {state: open}
    tests:  # `reach rules test` runs these
      - {text: todo, arguments: {state: open}}
      - {text: add a todo, match: false}
