-- The example shop's database, built on first use. Its dates are counted back from that day;
-- delete .reach/shop.db for a fresh one.

CREATE TABLE orders (
  id TEXT PRIMARY KEY, user_id TEXT NOT NULL, status TEXT NOT NULL, amount REAL NOT NULL,
  sku TEXT NOT NULL, phone TEXT NOT NULL, placed_on TEXT NOT NULL
);
CREATE TABLE order_events (order_id TEXT NOT NULL, happened_on TEXT NOT NULL, event TEXT NOT NULL);
CREATE TABLE cancellations (order_id TEXT PRIMARY KEY, reason TEXT, customer_notified BOOLEAN NOT NULL);
CREATE TABLE refunds (
  id INTEGER PRIMARY KEY, order_id TEXT NOT NULL, amount REAL NOT NULL, currency TEXT NOT NULL, reason TEXT,
  status TEXT NOT NULL DEFAULT 'pending', requested_on TEXT NOT NULL DEFAULT (date('now', 'localtime'))
);
CREATE TABLE payments (
  id INTEGER PRIMARY KEY, order_id TEXT NOT NULL, method TEXT NOT NULL, status TEXT NOT NULL,
  amount REAL NOT NULL, paid_on TEXT NOT NULL
);
CREATE TABLE stock (sku TEXT, warehouse TEXT, units INTEGER NOT NULL, PRIMARY KEY (sku, warehouse));
CREATE TABLE transfers (
  id INTEGER PRIMARY KEY, sku TEXT NOT NULL, quantity INTEGER NOT NULL,
  from_warehouse TEXT NOT NULL, to_warehouse TEXT NOT NULL
);
CREATE TABLE parcel_events (tracking_number TEXT, happened_on TEXT, place TEXT, event TEXT);
CREATE TABLE tickets (id INTEGER PRIMARY KEY, subject TEXT NOT NULL, priority TEXT NOT NULL, contact_email TEXT);
CREATE TABLE coupons (code TEXT PRIMARY KEY, percent_off INTEGER NOT NULL, max_uses INTEGER, expires_on TEXT);
CREATE TABLE disabled_coupons (code TEXT PRIMARY KEY, disabled_on TEXT DEFAULT (date('now', 'localtime')));

WITH placed (id, user_id, status, amount, sku, phone, days_ago) AS (VALUES
  ('880123', '12345', 'paid', 129.00, 'MUG-101', '555-0101', 0),
  ('880119', '12345', 'paid', 89.50, 'TEE-220', '555-0101', 2),
  ('880102', '12345', 'shipped', 45.00, 'CAP-31', '555-0101', 4),
  ('880097', '12345', 'created', 310.00, 'BAG-408', '555-0101', 5),
  ('879950', '12345', 'paid', 18.00, 'PEN-12', '555-0101', 12),
  ('879311', '12345', 'done', 260.00, 'LMP-77', '555-0101', 38),
  ('731906', '48213', 'paid', 640.00, 'BAG-408', '555-0102', 1),
  ('731907', '48213', 'created', 72.00, 'TEE-220', '555-0102', 1),
  ('408817', '5521', 'done', 420.00, 'LMP-77', '555-0103', 20),
  ('660245', '5521', 'shipped', 199.00, 'MUG-101', '555-0103', 8),
  ('45012', '7', 'paid', 58.00, 'CAP-31', '555-0104', 0),
  ('77120', '7', 'shipped', 156.00, 'TEE-220', '555-0104', 9),
  ('30918', '9', 'done', 35.00, 'PEN-12', '555-0105', 33),
  ('51877', '9', 'paid', 512.00, 'BAG-408', '555-0105', 35)
)
INSERT INTO orders
SELECT id, user_id, status, amount, sku, phone, date('now', 'localtime', -days_ago || ' days') FROM placed;

INSERT INTO order_events SELECT id, placed_on, 'created' FROM orders;
INSERT INTO order_events SELECT id, placed_on, 'paid' FROM orders WHERE status != 'created';
INSERT INTO order_events
SELECT id, date(placed_on, '+1 day'), 'shipped' FROM orders WHERE status IN ('shipped', 'done');

INSERT INTO payments (order_id, method, status, amount, paid_on)
SELECT
  id,
  CASE rowid % 4 WHEN 0 THEN 'card' WHEN 1 THEN 'wallet' WHEN 2 THEN 'bank_transfer' ELSE 'cash_on_delivery' END,
  CASE WHEN status = 'created' THEN 'failed' WHEN id = '77120' THEN 'disputed' ELSE 'succeeded' END,
  amount,
  placed_on
FROM orders;

INSERT INTO refunds (order_id, amount, currency, reason, status, requested_on) VALUES
  ('879311', 60, 'CNY', 'damaged', 'approved', date('now', 'localtime', '-30 days')),
  ('30918', 35, 'CNY', 'wrong_item', 'rejected', date('now', 'localtime', '-25 days')),
  ('660245', 20, 'CNY', 'late', 'pending', date('now', 'localtime', '-1 day'));

WITH warehouses (name, size) AS (VALUES ('shanghai', 8), ('shenzhen', 5), ('chengdu', 3), ('berlin', 1))
INSERT INTO stock SELECT sku, name, size * 20 * count(*) FROM orders, warehouses GROUP BY sku, name;

-- Whatever the day, last month has overdue orders and so has last week.
WITH late (id, amount, sku, placed_on) AS (VALUES
  ('862001', 75.00, 'MUG-101', date('now', 'localtime', 'start of month', '-20 days')),
  ('862002', 240.00, 'LMP-77', date('now', 'localtime', 'start of month', '-15 days')),
  ('862003', 36.00, 'PEN-12', date('now', 'localtime', 'weekday 0', '-13 days'))
)
INSERT INTO orders SELECT id, '2046', 'paid', amount, sku, '555-0106', placed_on FROM late;
INSERT INTO order_events
SELECT id, placed_on, event FROM orders, (SELECT 'created' AS event UNION SELECT 'paid') WHERE user_id = '2046';

WITH scans (tracking_number, days_ago, place, event) AS (VALUES
  ('KX10293847', 3, 'Shanghai', 'picked up'),
  ('KX10293847', 1, 'Wuhan', 'in transit'),
  ('QP5566778899', 7, 'Shenzhen', 'picked up'),
  ('QP5566778899', 4, 'Chengdu', 'delivered'),
  ('ZT4410092871', 2, 'Berlin', 'picked up')
)
INSERT INTO parcel_events
SELECT tracking_number, date('now', 'localtime', -days_ago || ' days'), place, event FROM scans;

INSERT INTO coupons (code, percent_off, max_uses) VALUES
  ('HELLO10', 10, NULL), ('SUNNY', 15, 500), ('FLASH40', 40, 100), ('PICNIC', 20, NULL);

-- A tool runs one statement, so the shop's own rules live in triggers. What they raise is a `business` error.

CREATE TRIGGER cancel_order BEFORE INSERT ON cancellations BEGIN
  SELECT RAISE(ABORT, 'there is no such order') WHERE NEW.order_id NOT IN (SELECT id FROM orders);
  SELECT RAISE(ABORT, 'only an order that is created or paid can be cancelled')
  FROM orders WHERE id = NEW.order_id AND status NOT IN ('created', 'paid');
  UPDATE orders SET status = 'cancelled' WHERE id = NEW.order_id;
  INSERT INTO order_events VALUES (NEW.order_id, date('now', 'localtime'), 'cancelled');
END;

CREATE TRIGGER check_refund BEFORE INSERT ON refunds BEGIN
  SELECT RAISE(ABORT, 'there is no such order') WHERE NEW.order_id NOT IN (SELECT id FROM orders);
END;

CREATE TRIGGER move_stock BEFORE INSERT ON transfers BEGIN
  SELECT RAISE(ABORT, 'that warehouse does not hold so many')
  WHERE NEW.quantity > coalesce((SELECT units FROM stock WHERE sku = NEW.sku AND warehouse = NEW.from_warehouse), 0);
  UPDATE stock SET units = units - NEW.quantity WHERE sku = NEW.sku AND warehouse = NEW.from_warehouse;
  UPDATE stock SET units = units + NEW.quantity WHERE sku = NEW.sku AND warehouse = NEW.to_warehouse;
END;

CREATE TRIGGER check_coupon BEFORE INSERT ON disabled_coupons BEGIN
  SELECT RAISE(ABORT, 'there is no such coupon') WHERE NEW.code NOT IN (SELECT code FROM coupons);
  SELECT RAISE(ABORT, 'the coupon is already disabled') WHERE NEW.code IN (SELECT code FROM disabled_coupons);
END;
