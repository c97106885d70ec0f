tools:
  - tool: task.list
    description: List tasks, by state or priority. 查询任务列表。
    effect: read
    parameters:
      type: object
      properties:
        state: {type: string, description: State of the task, enum: [open, done]}
        priority: {type: string, description: Priority, enum: [low, normal, high]}
    examples:
      - {text: show my tasks, arguments: {}}
      - {text: what is on my to-do list, arguments: {}}
      - {text: which tasks are done, arguments: {state: done}}
      - {text: list open tasks with high priority, arguments: {state: open, priority: high}}
      - {text: 查看未完成的任务, arguments: {state: open}}
    execution:
      type: sql
      url: sqlite:///.reach/tasks.db
      seed: index/tasks.sql
      query: |
        SELECT * FROM tasks
        WHERE (:state IS NULL OR state = :state) AND (:priority IS NULL OR priority = :priority)
    result: {maxItems: 20}

  - tool: task.add
    description: Add a task. 添加任务。
    effect: write
    parameters:
      type: object
      properties:
        title: {type: string, description: What is to be done}
        priority: {type: string, description: Priority, enum: [low, normal, high], default: normal}
        dueOn: {type: string, description: The day it is due, format: date}
      required: [title]
    examples:
      - {text: add a task "Water the plants", arguments: {title: Water the plants}}
      - {text: new high priority task "Pay the rent", arguments: {title: Pay the rent, priority: high}}
      - {text: create task "Book the dentist" due 2026-05-04, arguments: {title: Book the dentist, dueOn: 2026-05-04}}
      - {text: 添加任务“交水电费”, arguments: {title: 交水电费}}
    execution:
      type: sql
      url: sqlite:///.reach/tasks.db
      seed: index/tasks.sql
      query: INSERT INTO tasks (title, priority, due_on) VALUES (:title, :priority, :dueOn) RETURNING *

  - tool: task.finish
    description: Mark a task as done. 完成一个任务。
    effect: idempotent
    parameters:
      type: object
      properties:
        taskId: {type: integer, description: Number of the task, minimum: 1}
      required: [taskId]
    examples:
      - {text: finish task 4, arguments: {taskId: 4}}
      - {text: mark task 12 as done, arguments: {taskId: 12}}
      - {text: 完成任务 7, arguments: {taskId: 7}}
    execution:
      type: sql
      url: sqlite:///.reach/tasks.db
      seed: index/tasks.sql
      query: UPDATE tasks SET state = 'done' WHERE id = :taskId RETURNING *
