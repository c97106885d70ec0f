-- What Reach 0.1.0 (revision 0009) stored for the project in this folder, as sqlite3 dumps it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0009');
CREATE TABLE approvals (
	reference VARCHAR(32) NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	conversation TEXT, 
	tool VARCHAR(200) NOT NULL, 
	expires_at DATETIME NOT NULL, 
	roles JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	tool_digest VARCHAR(32) NOT NULL, 
	arguments JSON, 
	approvers JSON NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	failure JSON, 
	PRIMARY KEY (reference)
);
INSERT INTO "approvals" VALUES('6528d15ea9b0fd505de63b4c0cf35171','mira','default',NULL,'card.charge','2026-12-30 06:09:37.518711','["clerk"]','2026-12-30 05:59:37.506442','95411367a69b50eaae377329af5088e0',NULL,'["boss"]','approved',NULL);
INSERT INTO "approvals" VALUES('530e18fe92bd230828de293b3ba7bcc1','mira','default',NULL,'card.charge','2027-12-30 05:59:37.530873','["clerk"]','2026-12-30 05:59:37.530873','95411367a69b50eaae377329af5088e0','{"amount": 200, "pin": "pin-waiting", "currency": "EUR"}','["boss"]','pending',NULL);
INSERT INTO "approvals" VALUES('fb81766af5dbdf30e218710881535ff2','mira','default',NULL,'card.charge','2027-12-30 05:59:39.391550','["clerk"]','2026-12-30 05:59:39.391550','95411367a69b50eaae377329af5088e0','{"amount": 300, "pin": "pin-job", "currency": "EUR"}','["boss"]','pending',NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	request_id VARCHAR(32) NOT NULL, 
	created_at DATETIME NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	roles JSON NOT NULL, 
	conversation TEXT, 
	text TEXT, 
	decision JSON, 
	tool TEXT, 
	version TEXT, 
	arguments JSON, 
	outcome VARCHAR(16) NOT NULL, 
	error_code VARCHAR(32), 
	duration_ms FLOAT, 
	total INTEGER, lesson JSON, action VARCHAR(16) DEFAULT 'call' NOT NULL, reference VARCHAR(32), policy TEXT, approved_by TEXT, message TEXT, timings_ms JSON, summary JSON, resolved_by TEXT, "plan" VARCHAR(32), step TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'c91f9beca24c0a663fd8e7897ee91f4a','2026-12-30 05:59:37.275942','local','default','["admin"]',NULL,NULL,'{"status": "ambiguous", "confidence": 0.2400374223481493, "candidates": [{"tool": "table.copy", "score": 0.2400374223481493}, {"tool": "ping", "score": 0.0783597127740907}, {"tool": "order.get", "score": 0.0493127385891142}, {"tool": "card.charge", "score": 0.007936667697211627}], "missing": [], "stage": "retrieval", "llm_calls": 0, "now": "2026-12-30T05:59:37.284266Z", "arguments": null, "issues": ["ambiguous_tool"], "template": null, "answered": [], "redacted": true, "resumed": false}',NULL,NULL,NULL,'failed','not_routed',96.231,NULL,NULL,'ask',NULL,NULL,NULL,NULL,'{"rules": 0.012, "encode": 2.615, "retrieve": 61.474, "bind": 17.147}',NULL,NULL,NULL,NULL);
INSERT INTO "audit" VALUES(2,'228f00316b328c9f3a823941f76ec238','2026-12-30 05:59:37.395052','mira','default','["clerk"]',NULL,'show order 31','{"status": "ready", "confidence": 0.9996789705028868, "candidates": [{"tool": "order.get", "score": 0.9996789705028868}, {"tool": "card.charge", "score": 3.227217763773569e-08}, {"tool": "table.copy", "score": 1.024497253214148e-08}, {"tool": "ping", "score": 2.56124313303537e-09}], "missing": [], "stage": "retrieval", "llm_calls": 0, "now": "2026-12-30T05:59:37.418970Z", "arguments": {"orderId": "31"}, "issues": [], "template": null, "answered": [], "redacted": false, "resumed": false}','order.get',NULL,'{"orderId": "31"}','ok',NULL,47.687,NULL,NULL,'ask',NULL,'rules/policy.yaml:2',NULL,NULL,'{"rules": 0.009, "templates": 0.096, "encode": 2.305, "retrieve": 2.118, "bind": 0.57, "run": 17.651}','{"total": null, "truncated": false, "bytes": 16}',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(3,'948b199748b6eaf42a95fca94326e07a','2026-12-30 05:59:37.455507','mira','default','["clerk"]',NULL,'show order 32','{"status": "ready", "confidence": 0.9996684031592764, "candidates": [{"tool": "order.get", "score": 0.9996684031592764}, {"tool": "card.charge", "score": 4.35349024949784e-08}, {"tool": "table.copy", "score": 1.2357596423102608e-08}, {"tool": "ping", "score": 3.089399105775652e-09}], "missing": [], "stage": "retrieval", "llm_calls": 0, "now": "2026-12-30T05:59:37.455627Z", "arguments": {"orderId": "32"}, "issues": [], "template": null, "answered": [], "redacted": false, "resumed": false}','order.get',NULL,'{"orderId": "32"}','ok',NULL,20.882,NULL,NULL,'ask',NULL,'rules/policy.yaml:2',NULL,NULL,'{"rules": 0.01, "templates": 0.167, "encode": 2.27, "retrieve": 9.918, "bind": 0.403, "run": 6.989}','{"total": null, "truncated": false, "bytes": 16}',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(4,'61a827328df76ae2f526e8466dd9a717','2026-12-30 05:59:37.484457','mira','default','["clerk"]',NULL,'show order 33','{"status": "ready", "confidence": 1.0, "candidates": [{"tool": "order.get", "score": 1.0}], "missing": [], "stage": "template", "llm_calls": 0, "now": "2026-12-30T05:59:37.484605Z", "arguments": {"orderId": "33"}, "issues": [], "template": "92ebe8925d3f", "answered": [], "redacted": false, "resumed": false}','order.get',NULL,'{"orderId": "33"}','ok',NULL,2.573,NULL,NULL,'ask',NULL,'rules/policy.yaml:2',NULL,NULL,'{"rules": 0.006, "templates": 0.851, "run": 0.942}','{"total": null, "truncated": false, "bytes": 16}',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(5,'9cb5efabfbc98986b9925c026398140e','2026-12-30 05:59:37.489808','mira','default','["clerk"]',NULL,NULL,NULL,'card.charge',NULL,'{"amount": 5, "pin": "[redacted]"}','ok',NULL,13.623,NULL,NULL,'call',NULL,'rules/policy.yaml:2',NULL,NULL,'{"run": 3.8}','{"total": null, "truncated": false, "bytes": 46}',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(6,'6528d15ea9b0fd505de63b4c0cf35171','2026-12-30 05:59:37.505969','mira','default','["clerk"]',NULL,NULL,NULL,'card.charge',NULL,'{"amount": 150, "pin": "[redacted]"}','failed','approval_required',5.302,NULL,NULL,'call','6528d15ea9b0fd505de63b4c0cf35171','rules/policy.yaml:2',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "audit" VALUES(7,'2441a8cb5a406d5e169962f1df3e6638','2026-12-30 05:59:37.516401','local','default','["admin"]',NULL,NULL,NULL,'card.charge',NULL,NULL,'ok',NULL,4.368,NULL,NULL,'approve','6528d15ea9b0fd505de63b4c0cf35171',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "audit" VALUES(8,'1f4fe11b43e2d067b59d376a4fdae6d7','2026-12-30 05:59:37.521341','mira','default','["clerk"]',NULL,NULL,NULL,'card.charge',NULL,'{"amount": 150, "pin": "[redacted]", "currency": "EUR"}','ok',NULL,8.447,NULL,NULL,'call','6528d15ea9b0fd505de63b4c0cf35171','rules/policy.yaml:2','local',NULL,'{"run": 3.17}','{"total": null, "truncated": false, "bytes": 52}',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(9,'530e18fe92bd230828de293b3ba7bcc1','2026-12-30 05:59:37.530418','mira','default','["clerk"]',NULL,NULL,NULL,'card.charge',NULL,'{"amount": 200, "pin": "[redacted]"}','failed','approval_required',6.862,NULL,NULL,'call','530e18fe92bd230828de293b3ba7bcc1','rules/policy.yaml:2',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "audit" VALUES(10,'58ae226a1ea296448f2264e0e9e09bdd','2026-12-30 05:59:37.538016','mira','default','["clerk"]',NULL,NULL,NULL,NULL,NULL,NULL,'ok',NULL,7.152,NULL,NULL,'submit',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'14ac360450f99912736a72ea7d2da803',NULL);
INSERT INTO "audit" VALUES(11,'fb89903e4089ef979cdd98480db18438','2026-12-30 05:59:39.364194','mira','default','["clerk"]',NULL,NULL,NULL,'order.get',NULL,'{"orderId": "7"}','ok',NULL,11.63,NULL,NULL,'call',NULL,'rules/policy.yaml:2',NULL,NULL,'{"run": 9.013}','{"total": null, "truncated": false, "bytes": 15}',NULL,'14ac360450f99912736a72ea7d2da803','look');
INSERT INTO "audit" VALUES(12,'fb81766af5dbdf30e218710881535ff2','2026-12-30 05:59:39.385195','mira','default','["clerk"]',NULL,NULL,NULL,'card.charge',NULL,'{"amount": 300, "pin": "[redacted]"}','failed','approval_required',11.836,NULL,NULL,'call','fb81766af5dbdf30e218710881535ff2','rules/policy.yaml:2',NULL,NULL,NULL,NULL,NULL,'14ac360450f99912736a72ea7d2da803','charge');
CREATE TABLE dismissals (
	tenant TEXT NOT NULL, 
	wording VARCHAR(32) NOT NULL, 
	PRIMARY KEY (tenant, wording)
);
CREATE TABLE examples (
	tenant TEXT NOT NULL, 
	tool VARCHAR(200) NOT NULL, 
	ordinal INTEGER NOT NULL, 
	schema_digest VARCHAR(32) NOT NULL, 
	agent TEXT NOT NULL, 
	template VARCHAR(32), 
	text TEXT NOT NULL, 
	arguments JSON, 
	PRIMARY KEY (tenant, tool, ordinal)
);
INSERT INTO "examples" VALUES('default','table.copy',1,'218619ab8d6004be22f516e77ec75d7d','local','c2f18b248d3a','let t_11 be the twin of t_22','{"source": "t_22", "target": "t_11"}');
CREATE TABLE feedback (
	id INTEGER NOT NULL, 
	request_id VARCHAR(32) NOT NULL, 
	created_at DATETIME NOT NULL, 
	tenant TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	verdict VARCHAR(16) NOT NULL, 
	text TEXT, 
	routed_tool TEXT, 
	tool TEXT, 
	changes JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "feedback" VALUES(1,'c91f9beca24c0a663fd8e7897ee91f4a','2026-12-30 05:59:37.391052','default','local','corrected',NULL,NULL,'table.copy','[{"parameter": "source", "from": null, "to": "t_22"}, {"parameter": "target", "from": null, "to": "t_11"}]');
CREATE TABLE idempotency (
	id VARCHAR(64) NOT NULL, 
	fingerprint VARCHAR(64) NOT NULL, 
	request_id VARCHAR(32) NOT NULL, 
	"view" VARCHAR(32) NOT NULL, 
	alive_until DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	result JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "idempotency" VALUES('68178518010e31f493d35bd95ce01cde3f9bf881aabc1b93c4ef01ddaa843574','6a541e5c8804b8c68b96a62a4d247a417020e3ee63502a2ea8d2355857a45912','9cb5efabfbc98986b9925c026398140e','f2e7be085486224c7a46cdaa05ec2e18','2026-12-30 05:59:37.497588','2026-12-31 05:59:37.497588','done','{"request_id": "9cb5efabfbc98986b9925c026398140e", "ok": true, "data": {"amount": 5, "pin": "pin-done", "currency": "EUR"}, "error": null, "total": null, "truncated": false, "note": null, "reference": null}');
INSERT INTO "idempotency" VALUES('5a2d511d32e1f7078a3bc4212d890cc2d9e733f58f07ed29cdca71f88bc1216a','263729e5ba4513f59e258d19c3a0a30a45a4398d53e17b6cb3f8d821abf81eff','fb81766af5dbdf30e218710881535ff2','f2e7be085486224c7a46cdaa05ec2e18','2026-12-30 05:59:39.396480','2027-12-31 05:59:39.396480','done','{"request_id": "fb81766af5dbdf30e218710881535ff2", "ok": false, "data": null, "error": {"code": "approval_required", "message": "the call waits for boss to approve it", "retry_after": null}, "total": null, "truncated": false, "note": null, "reference": "fb81766af5dbdf30e218710881535ff2"}');
CREATE TABLE job_calls (
	job VARCHAR(32) NOT NULL, 
	step VARCHAR(64) NOT NULL, 
	place INTEGER NOT NULL, 
	record JSON NOT NULL, 
	request_id VARCHAR(32), 
	awaits VARCHAR(16), 
	token VARCHAR(64), 
	delivery JSON, 
	PRIMARY KEY (job, step, place)
);
INSERT INTO "job_calls" VALUES('14ac360450f99912736a72ea7d2da803','look',-2,'{"state": "done"}',NULL,NULL,NULL,NULL);
INSERT INTO "job_calls" VALUES('14ac360450f99912736a72ea7d2da803','look',-1,'{"state": "done", "data": {"orderId": "7"}, "request_id": "fb89903e4089ef979cdd98480db18438", "attempts": 1, "view": "f2e7be085486224c7a46cdaa05ec2e18", "started_at": "2026-12-30T05:59:39.364415Z"}','fb89903e4089ef979cdd98480db18438',NULL,NULL,NULL);
INSERT INTO "job_calls" VALUES('14ac360450f99912736a72ea7d2da803','charge',-2,'{"state": "waiting", "error": {"code": "approval_required", "message": "the call waits for boss to approve it"}}',NULL,NULL,NULL,NULL);
INSERT INTO "job_calls" VALUES('14ac360450f99912736a72ea7d2da803','charge',-1,'{"state": "waiting", "error": {"code": "approval_required", "message": "the call waits for boss to approve it"}, "reference": "fb81766af5dbdf30e218710881535ff2", "request_id": "fb81766af5dbdf30e218710881535ff2", "attempts": 1, "view": "f2e7be085486224c7a46cdaa05ec2e18", "arguments": {"amount": 300, "pin": "pin-job"}, "writes": true, "awaits": "approval", "started_at": "2026-12-30T05:59:39.385352Z"}','fb81766af5dbdf30e218710881535ff2','approval',NULL,NULL);
CREATE TABLE job_events (
	job VARCHAR(32) NOT NULL, 
	number INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	step VARCHAR(64), 
	item INTEGER, 
	code VARCHAR(32), 
	PRIMARY KEY (job, number)
);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',1,'2026-12-30 05:59:37.543688','queued',NULL,NULL,NULL);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',2,'2026-12-30 05:59:39.342657','running',NULL,NULL,NULL);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',3,'2026-12-30 05:59:39.360924','running','look',NULL,NULL);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',4,'2026-12-30 05:59:39.383110','done','look',NULL,NULL);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',5,'2026-12-30 05:59:39.384751','running','charge',NULL,NULL);
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',6,'2026-12-30 05:59:39.406431','waiting','charge',NULL,'approval_required');
INSERT INTO "job_events" VALUES('14ac360450f99912736a72ea7d2da803',7,'2026-12-30 05:59:39.408893','waiting',NULL,NULL,'approval_required');
CREATE TABLE jobs (
	id VARCHAR(32) NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	roles JSON NOT NULL, 
	conversation TEXT, 
	"plan" JSON NOT NULL, 
	now TEXT NOT NULL, 
	secret VARCHAR(64) NOT NULL, 
	traceparent TEXT, 
	hops INTEGER NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	error JSON, 
	turn INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	events INTEGER NOT NULL, 
	due BOOLEAN NOT NULL, 
	holder VARCHAR(32), 
	held_until DATETIME, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	deadline DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES('14ac360450f99912736a72ea7d2da803','mira','default','["clerk"]',NULL,'{"steps": [{"id": "look", "tool": "order.get", "arguments": {"orderId": "7"}}, {"id": "charge", "tool": "card.charge", "arguments": {"amount": 300, "pin": "pin-job"}, "after": ["look"]}, {"id": "again", "tool": "order.get", "arguments": {"orderId": "${look.orderId}"}, "after": ["charge"]}]}','2026-12-30T05:59:37.537984','8c174d47be29560bd12308a59df07f8e9c9ed877a8a4c815bd19b3385ff544eb',NULL,0,'waiting','{"code": "approval_required", "message": "charge: the call waits for boss to approve it", "retry_after": null}',0,0,7,0,NULL,NULL,'2026-12-30 05:59:37.540275','2026-12-30 05:59:39.409840',NULL);
CREATE TABLE keys (
	id VARCHAR(12) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	roles JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	revoked_at DATETIME, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
INSERT INTO "keys" VALUES('df581bf1185f','643d4e1e561fd2ce745580d067be4eff7e58ff6f13bd580d8ca6c3fd88ac0ef5','mira','default','["clerk"]','2026-12-30 05:59:36.725607',NULL,NULL);
INSERT INTO "keys" VALUES('bd242a3ca744','fd0ad9339d4637f3d391def371d847c67a7f90fc5d10f56ef5c9c37985d3558f','gone','default','["clerk"]','2026-12-30 05:59:37.026693',NULL,'2026-12-30 05:59:37.028019');
CREATE TABLE questions (
	request_id VARCHAR(32) NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	conversation TEXT, 
	decision JSON NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (request_id)
);
CREATE TABLE registrations (
	tool VARCHAR(200) NOT NULL, 
	definition JSON NOT NULL, 
	registered_at DATETIME NOT NULL, 
	PRIMARY KEY (tool)
);
INSERT INTO "registrations" VALUES('ping','{"tool": "ping", "description": "Ping the server", "effect": "read", "execution": {"type": "python", "function": "builtins:dict"}}','2026-12-30 05:59:37.054801');
CREATE TABLE registry (
	revision INTEGER NOT NULL
);
INSERT INTO "registry" VALUES(1);
CREATE TABLE replies (
	reference VARCHAR(32) NOT NULL, 
	agent TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	conversation TEXT, 
	tool VARCHAR(200) NOT NULL, 
	expires_at DATETIME NOT NULL, 
	"view" VARCHAR(32) NOT NULL, 
	ttl_seconds FLOAT NOT NULL, 
	erased BOOLEAN NOT NULL, 
	reply JSON, 
	PRIMARY KEY (reference)
);
INSERT INTO "replies" VALUES('6528d15ea9b0fd505de63b4c0cf35171','mira','default',NULL,'card.charge','2027-12-30 05:59:37.525054','f2e7be085486224c7a46cdaa05ec2e18',31536000.0,0,'{"data": {"amount": 150, "pin": "pin-approved", "currency": "EUR"}, "key": null}');
CREATE TABLE templates (
	tenant TEXT NOT NULL, 
	id VARCHAR(32) NOT NULL, 
	shape VARCHAR(32) NOT NULL, 
	definition JSON NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	taught BOOLEAN NOT NULL, 
	successes INTEGER NOT NULL, 
	used_at DATETIME NOT NULL, 
	PRIMARY KEY (tenant, id)
);
INSERT INTO "templates" VALUES('default','c2f18b248d3a','95196888a594dee828ea20d8e1bcace2','{"wording": ["let ", {"parameters": ["target"], "form": "value"}, " be the twin of ", {"parameters": ["source"], "form": "value"}, ""], "tool": "table.copy", "schema_digest": "218619ab8d6004be22f516e77ec75d7d"}','active',1,0,'2026-12-30 05:59:37.385470');
INSERT INTO "templates" VALUES('default','92ebe8925d3f','bd09b1315eded0e77bcdf056846b4695','{"wording": ["show order ", {"parameters": ["orderId"], "form": "value"}, ""], "tool": "order.get", "schema_digest": "b63ae2c97d18f648196a941f5d57d86f"}','active',0,3,'2026-12-30 05:59:37.488429');
CREATE TABLE tenants (
	tenant TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	PRIMARY KEY (tenant)
);
INSERT INTO "tenants" VALUES('default',2);
CREATE INDEX ix_audit_created_at ON audit (created_at);
CREATE INDEX ix_audit_request_id ON audit (request_id);
CREATE INDEX ix_templates_shape ON templates (shape);
CREATE INDEX ix_feedback_request_id ON feedback (request_id);
CREATE INDEX ix_audit_reference ON audit (reference);
CREATE INDEX ix_approvals_expires_at ON approvals (expires_at);
CREATE INDEX ix_replies_expires_at ON replies (expires_at);
CREATE INDEX ix_approvals_state ON approvals (state, tenant, agent);
CREATE INDEX ix_replies_erased ON replies (erased, tenant, agent);
CREATE INDEX ix_questions_owner ON questions (tenant, agent);
CREATE INDEX ix_questions_expires_at ON questions (expires_at);
CREATE INDEX ix_idempotency_expires_at ON idempotency (expires_at);
CREATE INDEX ix_idempotency_request_id ON idempotency (request_id);
CREATE INDEX ix_audit_plan ON audit ("plan");
CREATE INDEX ix_jobs_created_at ON jobs (created_at);
CREATE INDEX ix_jobs_state ON jobs (state);
CREATE INDEX ix_jobs_due ON jobs (due);
CREATE INDEX ix_job_calls_token ON job_calls (token);
CREATE INDEX ix_job_calls_awaits ON job_calls (awaits);
COMMIT;
