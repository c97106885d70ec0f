-- The example shop's users, who are invented. Built on first use.

CREATE TABLE users (id TEXT PRIMARY KEY, name TEXT NOT NULL);

INSERT INTO users VALUES
  ('12345', 'Mira Okafor'), ('48213', 'Tom Becker'), ('5521', 'Tom Lindqvist'), ('7', 'Priya Raman'), ('9', '周晓彤');
