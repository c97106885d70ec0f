-- Run once, when .reach/tasks.db does not exist yet.
CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'open',
  priority TEXT NOT NULL,
  due_on TEXT
);
INSERT INTO tasks (title, state, priority) VALUES
  ('Make a Reach project', 'done', 'normal'),
  ('Describe your own tools in index/', 'open', 'high'),
  ('Add your own words to rules/', 'open', 'low');
