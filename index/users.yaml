tools:
  - tool: user.list
    description: List the names of all registered users. 列出所有注册用户的姓名。
    effect: read
    parameters: {type: object, properties: {}, additionalProperties: false}
    examples:
      - {text: list all users, arguments: {}}
      - {text: who are our registered users, arguments: {}}
      - {text: show the user directory, arguments: {}}
      - {text: names of all customers, arguments: {}}
      - {text: 列出所有用户, arguments: {}}
      - {text: 注册用户名单, arguments: {}}
    execution:
      type: sql
      url: sqlite:///.reach/users.db
      seed: index/users.sql
      query: SELECT id, name FROM users ORDER BY name
    result: {fields: [id, name], maxItems: 20}
