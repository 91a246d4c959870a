BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0012');
CREATE TABLE archive_readers (
	project VARCHAR NOT NULL, 
	archive VARCHAR NOT NULL, 
	CONSTRAINT pk_archive_readers PRIMARY KEY (project, archive)
);
CREATE TABLE archives (
	name VARCHAR NOT NULL, 
	"index" TEXT NOT NULL, 
	files JSON NOT NULL, 
	real JSON NOT NULL, 
	CONSTRAINT pk_archives PRIMARY KEY (name)
);
CREATE TABLE arrivals (
	"trigger" VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	waiting_since DATETIME, 
	facts TEXT, 
	CONSTRAINT pk_arrivals PRIMARY KEY ("trigger", "key")
);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at DATETIME NOT NULL, 
	user VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	target VARCHAR NOT NULL, 
	details JSON NOT NULL, 
	address VARCHAR, 
	project VARCHAR, 
	cluster VARCHAR, 
	refusal TEXT
);
INSERT INTO "audit" VALUES(1,'2026-12-30 02:26:41.470794','root','user.add','ann','{"projects": [], "email": "ann@example.org"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(2,'2026-12-30 02:26:41.606436','root','project.add','fields','{"owner": "ann", "clusters": ["local"], "trusted": true}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(3,'2026-12-30 02:26:41.679126','root','type.add','lean','{"displayName": "\u00c4lg", "flavor": "l40s", "unit": {"cpu": 1, "memory": "1Gi", "storage": "100Gi"}}','127.0.0.1',NULL,'local',NULL);
INSERT INTO "audit" VALUES(4,'2026-12-30 02:26:41.741997','root','token.add','fa6388d6f2ed','{"name": "token", "of": "ann", "expires": "2027-03-30"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(5,'2026-12-30 02:26:42.595845','ann','ssh-key.add','SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA','{"name": "laptop", "of": "ann"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(6,'2026-12-30 02:26:42.757601','ann','secret.set','PHRASE','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(7,'2026-12-30 02:26:42.848043','ann','registry.login','registry.example.org','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(8,'2026-12-30 02:26:42.932759','ann','template.set','plain','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(9,'2026-12-30 02:26:43.131300','ann','key.add','runrig-fields','{"writes": true}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(10,'2026-12-30 02:26:44.441392','ann','repository.add','maps','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(11,'2026-12-30 02:26:45.025081','ann','repository.push','maps','{"refs": ["refs/heads/main", "refs/tags/v1"], "count": 2}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(12,'2026-12-30 02:26:45.446720','ann','run.add','train-9b8cbaa699a8','{}',NULL,'fields','local',NULL);
INSERT INTO "audit" VALUES(13,'2026-12-30 02:26:46.492708','ann','model.add','crops@1','{"run": "train-9b8cbaa699a8"}',NULL,'fields',NULL,NULL);
INSERT INTO "audit" VALUES(14,'2026-12-30 02:26:46.697570','ann','model.promote','crops@1','{"alias": "production"}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(15,'2026-12-30 02:26:46.973601','ann','run.add','fit','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(16,'2026-12-30 02:26:47.460666','ann','run.add','broken','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(17,'2026-12-30 02:26:48.070505','ann','volume.add','common','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(18,'2026-12-30 02:26:48.202317','ann','instance.add','desk','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(19,'2026-12-30 02:26:48.229003','ann','run.add','desk-xmwq9','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(20,'2026-12-30 02:26:48.599783','ann','instance.stop','desk','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(21,'2026-12-30 02:26:49.050602','ann','run.add','busy','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(22,'2026-12-30 02:26:49.221181','ann','run.add','waiting','{}','127.0.0.1','fields','local',NULL);
CREATE TABLE bucket_keys (
	access VARCHAR NOT NULL, 
	bucket VARCHAR NOT NULL, 
	user VARCHAR, 
	writer VARCHAR, 
	writes BOOLEAN NOT NULL, 
	admitted BOOLEAN NOT NULL, 
	retired_at DATETIME, 
	ended BOOLEAN NOT NULL, 
	CONSTRAINT pk_bucket_keys PRIMARY KEY (access)
);
INSERT INTO "bucket_keys" VALUES('RR05C53CD9838D6F98B6','fa45d6c0e1026c19','ann',NULL,1,1,NULL,0);
INSERT INTO "bucket_keys" VALUES('RRA9E3A65BE77FC15E82','fa45d6c0e1026c19',NULL,NULL,1,1,NULL,0);
CREATE TABLE buckets (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	project VARCHAR, 
	user VARCHAR, 
	vault BOOLEAN NOT NULL, 
	place VARCHAR, 
	quota BIGINT, 
	sealed TEXT, 
	applied VARCHAR, 
	insiders JSON NOT NULL, 
	busy_until DATETIME, 
	CONSTRAINT pk_buckets PRIMARY KEY (id)
);
INSERT INTO "buckets" VALUES('fa45d6c0e1026c19','runrig-fields','fields',NULL,0,'folder',NULL,NULL,'1c37156d5d56c4141b23d8466647e05a','["ann", "root"]',NULL);
INSERT INTO "buckets" VALUES('7a3f61e5a121055d','user-ann',NULL,'ann',0,NULL,NULL,NULL,NULL,'[]',NULL);
INSERT INTO "buckets" VALUES('fc04b4c5465194c7','vault-fc04b4c5465194c7',NULL,NULL,1,'folder',NULL,NULL,'34704b98b2504760053530fafa409638','[]',NULL);
INSERT INTO "buckets" VALUES('49196b18b2999c0b','runrig-default','default',NULL,0,NULL,NULL,NULL,NULL,'[]',NULL);
INSERT INTO "buckets" VALUES('9c52c081e2e5bd27','user-root',NULL,'root',0,NULL,NULL,NULL,NULL,'[]',NULL);
CREATE TABLE cluster_credentials (
	name VARCHAR NOT NULL, 
	identity VARCHAR NOT NULL, 
	sealed TEXT NOT NULL, seen_at DATETIME, 
	CONSTRAINT pk_cluster_credentials PRIMARY KEY (name)
);
CREATE TABLE clusters (
	cluster VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_clusters PRIMARY KEY (cluster, name)
);
INSERT INTO "clusters" VALUES('local','local','{"name":"local","revision":1,"derive":true,"drained":{},"queue":{"quotas":{},"placement":"pack","grace":"1m","halfLife":"7d","patience":"1d"},"server":null,"reachable":true,"problem":null,"asOf":null}');
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	target VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, 
	recipient VARCHAR
);
CREATE TABLE ended_runs (
	project VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	runs INTEGER NOT NULL, 
	CONSTRAINT pk_ended_runs PRIMARY KEY (project, owner)
);
INSERT INTO "ended_runs" VALUES('fields','ann',4);
CREATE TABLE expired_runs (
	name VARCHAR NOT NULL, 
	uid VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	CONSTRAINT pk_expired_runs PRIMARY KEY (name)
);
CREATE TABLE feeds (
	project VARCHAR NOT NULL, 
	writer VARCHAR NOT NULL, 
	reader VARCHAR NOT NULL, 
	CONSTRAINT pk_feeds PRIMARY KEY (project, writer, reader)
);
CREATE TABLE grants (
	project VARCHAR NOT NULL, 
	cluster VARCHAR NOT NULL, 
	CONSTRAINT pk_grants PRIMARY KEY (project, cluster)
);
INSERT INTO "grants" VALUES('default','local');
INSERT INTO "grants" VALUES('fields','local');
CREATE TABLE holdings (
	run VARCHAR NOT NULL, 
	attempt INTEGER NOT NULL, 
	began FLOAT NOT NULL, 
	ended FLOAT, 
	cards FLOAT NOT NULL, 
	used FLOAT, 
	measured FLOAT NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	CONSTRAINT pk_holdings PRIMARY KEY (run, attempt)
);
INSERT INTO "holdings" VALUES('train-9b8cbaa699a8',1,1.79859760548116302488e+09,1.79859760596701288219e+09,0.25,NULL,0.0,1);
INSERT INTO "holdings" VALUES('fit',1,1.79859760698698496815e+09,1.79859760727253890034e+09,1.0,NULL,0.0,1);
INSERT INTO "holdings" VALUES('busy',1,1.79859760906355905531e+09,NULL,2.0,NULL,0.0,1);
CREATE TABLE idle_policies (
	project VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_idle_policies PRIMARY KEY (project)
);
CREATE TABLE instance_templates (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_instance_templates PRIMARY KEY (project, name)
);
INSERT INTO "instance_templates" VALUES('fields','plain','{"image":null,"command":null,"env":{"A":"b"},"ports":[],"volumes":[],"description":null,"vendor":null,"name":"plain","project":"fields"}');
CREATE TABLE instance_types (
	cluster VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, sort_key VARCHAR DEFAULT '' NOT NULL, search_key VARCHAR DEFAULT '' NOT NULL, 
	CONSTRAINT pk_instance_types PRIMARY KEY (cluster, name)
);
INSERT INTO "instance_types" VALUES('local','cpu-only-linux-amd64','{"name":"cpu-only-linux-amd64","revision":22,"displayName":null,"cluster":"local","flavor":"CPU-only","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":1,"memory":"2Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":14,"remaining":14}},"profiles":{},"limits":null,"simulated":true,"asOf":null}','cpu-only-linux-amd64','cpu-only-linux-amd64
');
INSERT INTO "instance_types" VALUES('local','nvidia-l40s-linux-amd64','{"name":"nvidia-l40s-linux-amd64","revision":22,"displayName":null,"cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":8,"memory":"100Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer"},"simulated":true,"asOf":null}','nvidia-l40s-linux-amd64','nvidia-l40s-linux-amd64
');
INSERT INTO "instance_types" VALUES('local','lean','{"name":"lean","revision":22,"displayName":"Älg","cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":false,"unit":{"cpu":1,"memory":"1Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer"},"simulated":true,"asOf":null}','alg','lean
älg');
CREATE TABLE instances (
	name VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	run VARCHAR, 
	document TEXT NOT NULL, 
	active_at DATETIME, 
	CONSTRAINT pk_instances PRIMARY KEY (name)
);
INSERT INTO "instances" VALUES('desk','fields','ann','desk-xmwq9','{"id":"workspace-8bb9ea33bda64e5897af01ced1b20df1","owner":"ann","createdAt":"2026-12-30T02:26:48.195164Z","wish":{"image":null,"command":["sh","-c","echo start >> notes; cat notes; exec sleep 600"],"env":{},"ports":[],"volumes":[],"type":"cpu-only-linux-amd64","gpus":null,"shares":null,"slice":null,"compute":null,"partition":null,"cpus":null,"name":"desk","project":"fields","cluster":"local","template":"shell","secrets":[],"storage":"15Gi","shared":false},"demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"runs":["desk-xmwq9"],"askedAt":"2026-12-30T02:26:48.201089Z","image":null,"ports":[],"mounted":[],"warnings":[],"answered":false,"extendedUntil":null,"warnedOf":null,"deleting":false}',NULL);
CREATE TABLE local_resources (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_local_resources PRIMARY KEY (kind, name)
);
INSERT INTO "local_resources" VALUES('InstanceType','cpu-only-linux-amd64','{"name":"cpu-only-linux-amd64","revision":22,"displayName":null,"cluster":"local","flavor":"CPU-only","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":1,"memory":"2Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":14,"remaining":14}},"profiles":{},"limits":null,"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('InstanceType','nvidia-l40s-linux-amd64','{"name":"nvidia-l40s-linux-amd64","revision":22,"displayName":null,"cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":8,"memory":"100Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer"},"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('InstanceType','lean','{"name":"lean","revision":22,"displayName":"Älg","cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":false,"unit":{"cpu":1,"memory":"1Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer"},"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('Memory','scheduler','{"name":"scheduler","revision":0,"uses":[{"flavor":"CPU-only","project":"fields","user":"ann","seconds":0.859038491466382,"at":1798597608.829747},{"flavor":"NVIDIA-L40S","project":"fields","user":"ann","seconds":0.40701613422306593,"at":1798597607.272539}],"served":{"NVIDIA-L40S":1798597609.063559,"CPU-only":1798597608.239601},"mix":{"arrivals":4,"seen":[{"flavor":"NVIDIA-L40S","mode":"exclusive","size":2000,"milliCpu":1984,"memoryMiB":2048,"group":null,"weight":32,"recent":0},{"flavor":"NVIDIA-L40S","mode":"sliced","size":250,"milliCpu":248,"memoryMiB":256,"group":null,"weight":16,"recent":0},{"flavor":"NVIDIA-L40S","mode":"exclusive","size":1000,"milliCpu":992,"memoryMiB":1024,"group":null,"weight":16,"recent":0}],"groups":[]}}');
INSERT INTO "local_resources" VALUES('Workload','busy','{"name":"busy","revision":24,"uid":"0f9a9c5694da497088520ea6d006a264","project":"fields","createdAt":"2026-12-30T02:26:49.039231Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","environment":{"PATH":"/usr/bin:/bin"},"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Running","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null},{"card":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","index":1,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:49.063559Z","bound":false,"startedAt":"2026-12-30T02:26:49.322984Z","endedAt":null,"exitCode":null,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":null}}');
INSERT INTO "local_resources" VALUES('Workload','waiting','{"name":"waiting","revision":23,"uid":"a088db1ecde24a728751a63768b6d63f","project":"fields","createdAt":"2026-12-30T02:26:49.209185Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","environment":{"PATH":"/usr/bin:/bin"},"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Queued","reason":"waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)","demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[],"endedAt":null}}');
CREATE TABLE members (
	project VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	CONSTRAINT pk_members PRIMARY KEY (project, user)
);
INSERT INTO "members" VALUES('fields','ann','owner');
CREATE TABLE model_moves (
	id INTEGER NOT NULL, 
	project VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	alias VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT pk_model_moves PRIMARY KEY (id)
);
INSERT INTO "model_moves" VALUES(1,'fields','crops','production',1);
CREATE TABLE model_versions (
	project VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	run VARCHAR NOT NULL, 
	path TEXT NOT NULL, 
	bytes BIGINT NOT NULL, 
	user VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	removed BOOLEAN NOT NULL, 
	"commit" VARCHAR, 
	note TEXT, 
	CONSTRAINT pk_model_versions PRIMARY KEY (project, model, version)
);
INSERT INTO "model_versions" VALUES('fields','crops',1,'train-9b8cbaa699a8','',3,'ann','2026-12-30 02:26:46.453096',0,'475423c87489d18d3fe46273b291d853c0559c3a',NULL);
CREATE TABLE nodes (
	cluster VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_nodes PRIMARY KEY (cluster, name)
);
INSERT INTO "nodes" VALUES('local','a','{"name":"a","revision":2,"cluster":"local","os":"linux","arch":"amd64","cpu":16,"memory":"200Gi","outsideMilliCpu":0,"outsideMemoryMiB":0,"withheld":null,"drained":null,"troubles":[],"cards":[{"vendor":"nvidia","index":0,"id":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","model":"NVIDIA L40S","memoryMiB":46068,"pciAddress":"00000000:01:00.0","pciId":null,"pciSubsystem":null,"minor":0,"driver":"580.105.08","runtime":"13.0","capability":"8.9","healthy":true,"note":null,"withheld":null,"wholeOnly":false,"mig":null,"migPending":false,"laidOut":null,"profiles":[],"variants":[],"partitions":[],"processes":[],"links":null,"fabric":null,"resource":null,"preset":null,"slicing":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer","most":null,"units":null,"lack":null},"simulated":true},{"vendor":"nvidia","index":1,"id":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","model":"NVIDIA L40S","memoryMiB":46068,"pciAddress":"00000000:02:00.0","pciId":null,"pciSubsystem":null,"minor":1,"driver":"580.105.08","runtime":"13.0","capability":"8.9","healthy":true,"note":null,"withheld":null,"wholeOnly":false,"mig":null,"migPending":false,"laidOut":null,"profiles":[],"variants":[],"partitions":[],"processes":[],"links":null,"fabric":null,"resource":null,"preset":null,"slicing":{"memory":"cooperative","compute":"cooperative","by":"runrig''s interposer","most":null,"units":null,"lack":null},"simulated":true}],"note":null,"simulated":true}');
CREATE TABLE notice_targets (
	name VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	host VARCHAR NOT NULL, 
	sealed TEXT NOT NULL, 
	sender VARCHAR, 
	problem TEXT, 
	CONSTRAINT pk_notice_targets PRIMARY KEY (name)
);
CREATE TABLE notices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at DATETIME NOT NULL, 
	user VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	message TEXT NOT NULL, 
	read BOOLEAN NOT NULL, 
	project VARCHAR
);
INSERT INTO "notices" VALUES(1,'2026-12-30 02:26:46.554269','ann','pipeline.succeeded','maps-9b8cbaa699a8','pipeline maps-9b8cbaa699a8 succeeded',0,'fields');
INSERT INTO "notices" VALUES(2,'2026-12-30 02:26:47.415769','ann','run.succeeded','fit','run fit succeeded',0,'fields');
INSERT INTO "notices" VALUES(3,'2026-12-30 02:26:47.860848','ann','run.failed','broken','run broken failed: exited with status 3',0,'fields');
CREATE TABLE parcels (
	"key" VARCHAR NOT NULL, 
	vault VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	bytes BIGINT NOT NULL, 
	at DATETIME NOT NULL, 
	state VARCHAR NOT NULL, 
	CONSTRAINT pk_parcels PRIMARY KEY ("key")
);
INSERT INTO "parcels" VALUES('code/commit-475423c87489d18d3fe46273b291d853c0559c3a.2398f4c752dd.zip','vault-fc04b4c5465194c7','fields','code','commit-475423c87489d18d3fe46273b291d853c0559c3a',327,'2026-12-30 02:26:45.371267','kept');
INSERT INTO "parcels" VALUES('outputs/train-9b8cbaa699a8.19494dd841f5.zip','vault-fc04b4c5465194c7','fields','outputs','train-9b8cbaa699a8',103,'2026-12-30 02:26:46.204055','kept');
INSERT INTO "parcels" VALUES('code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.8ac3b58ef7e9.zip','vault-fc04b4c5465194c7','fields','code','sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613',172,'2026-12-30 02:26:46.909339','kept');
INSERT INTO "parcels" VALUES('outputs/fit.646400419b83.zip','vault-fc04b4c5465194c7','fields','outputs','fit',109,'2026-12-30 02:26:47.363229','kept');
CREATE TABLE pipelines (
	name VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	"commit" VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	ended BOOLEAN NOT NULL, 
	document TEXT NOT NULL, 
	"plan" TEXT NOT NULL, 
	event JSON NOT NULL, 
	in_bulk BOOLEAN NOT NULL, 
	wakes INTEGER NOT NULL, 
	due_at DATETIME, 
	"trigger" VARCHAR, 
	stopped_by VARCHAR, 
	CONSTRAINT pk_pipelines PRIMARY KEY (name)
);
INSERT INTO "pipelines" VALUES('maps-9b8cbaa699a8','fields','ann','115debe63f7a6450a2d7654276a22bf1','475423c87489d18d3fe46273b291d853c0559c3a','2026-12-30 02:26:45.113005',1,'{"name":"maps-9b8cbaa699a8","project":"fields","repository":"maps","commit":"475423c87489d18d3fe46273b291d853c0559c3a","subject":"Change","user":"ann","kind":"push","cause":"main","event":{},"phase":"Succeeded","steps":[{"name":"train","job":"train","builds":false,"parameters":{},"needs":[],"state":"Succeeded","reason":"made crops@1","runs":["train-9b8cbaa699a8"],"image":null,"tag":null}],"createdAt":"2026-12-30T02:26:45.113005Z","endedAt":"2026-12-30T02:26:46.541621Z"}','{"jobs":{"train":{"secrets":[],"models":[],"inputs":[],"type":"lean","slice":25,"nodes":1,"priority":0,"retries":0,"env":{},"run":"echo trained; echo 42 > $RUNRIG_OUTPUT/w","needs":[],"matrix":{},"publish":{"model":"crops","path":""}}},"variables":{"RUNRIG_REF":"refs/heads/main","RUNRIG_BRANCH":"main","RUNRIG_EVENT":"push","RUNRIG_REPOSITORY":"maps","RUNRIG_COMMIT":"475423c87489d18d3fe46273b291d853c0559c3a","RUNRIG_PIPELINE":"maps-9b8cbaa699a8"},"images":{}}','{"event": "push", "repository": "maps", "commit": "475423c87489d18d3fe46273b291d853c0559c3a", "pipeline": "maps-9b8cbaa699a8", "ref": "refs/heads/main", "branch": "main", "before": null, "user": "ann"}',0,1,NULL,NULL,NULL);
CREATE TABLE projects (
	name VARCHAR NOT NULL, 
	private BOOLEAN NOT NULL, 
	trusted BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	display_name TEXT, 
	CONSTRAINT pk_projects PRIMARY KEY (name)
);
INSERT INTO "projects" VALUES('default',1,0,'2026-12-30 02:26:37.491609',NULL);
INSERT INTO "projects" VALUES('fields',0,1,'2026-12-30 02:26:41.563854',NULL);
CREATE TABLE pushes (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	user VARCHAR NOT NULL, 
	ref VARCHAR NOT NULL, 
	"before" VARCHAR, 
	"commit" VARCHAR, 
	initial BOOLEAN NOT NULL, 
	handled BOOLEAN NOT NULL, 
	failures INTEGER NOT NULL, 
	lines JSON, 
	CONSTRAINT pk_pushes PRIMARY KEY (number)
);
INSERT INTO "pushes" VALUES(1,'8a2167179b2e310d75c25d0a','115debe63f7a6450a2d7654276a22bf1','2026-12-30 02:26:45.019488','ann','refs/heads/main',NULL,'475423c87489d18d3fe46273b291d853c0559c3a',0,1,0,'["Pipeline maps-9b8cbaa699a8: follow it with `runrig pipelines wait maps-9b8cbaa699a8`.", "  train: run train-9b8cbaa699a8"]');
INSERT INTO "pushes" VALUES(2,'e2b6e3720c4387839fe52b53','115debe63f7a6450a2d7654276a22bf1','2026-12-30 02:26:45.019488','ann','refs/tags/v1',NULL,'475423c87489d18d3fe46273b291d853c0559c3a',0,1,0,'["runrig.yaml is sound, and has no job for this push."]');
CREATE TABLE registry_logins (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_registry_logins PRIMARY KEY (project, name)
);
INSERT INTO "registry_logins" VALUES('fields','registry.example.org','gAAAAABrNGvifFNsEl0UjLGMUK1rnNme5U8ssINbpnDQEYzegONhfn0Qhpcr-IzjQiXmcdiDttrsKNglYClRpQX4EFamr5CVXjrbdrp4Zh9LeS3pTJu_ALiEbpmFxZcXC24_XyyrtcwJLNEy_s95RENcn-AC-OfOBJ9nc6y68fSEhNo9DuLTD8CfDMOd2H7YK2p-iLwdDnUR');
CREATE TABLE removed_repositories (
	id VARCHAR NOT NULL, 
	CONSTRAINT pk_removed_repositories PRIMARY KEY (id)
);
CREATE TABLE repositories (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	default_branch TEXT NOT NULL, 
	added_by VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	pushed_at DATETIME, 
	problem TEXT, 
	writer VARCHAR, 
	source TEXT, 
	sealed_credential TEXT, 
	sealed_secret TEXT, 
	fetched_at DATETIME, 
	fetch_due DATETIME, 
	CONSTRAINT pk_repositories PRIMARY KEY (id), 
	CONSTRAINT uq_repositories_project_name UNIQUE (project, name)
);
INSERT INTO "repositories" VALUES('115debe63f7a6450a2d7654276a22bf1','fields','maps','main','ann','2026-12-30 02:26:44.408960','2026-12-30 02:26:45.019488',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE repository_refs (
	repository VARCHAR NOT NULL, 
	ref VARCHAR NOT NULL, 
	"commit" VARCHAR NOT NULL, 
	CONSTRAINT pk_repository_refs PRIMARY KEY (repository, ref)
);
INSERT INTO "repository_refs" VALUES('115debe63f7a6450a2d7654276a22bf1','refs/heads/main','475423c87489d18d3fe46273b291d853c0559c3a');
INSERT INTO "repository_refs" VALUES('115debe63f7a6450a2d7654276a22bf1','refs/tags/v1','475423c87489d18d3fe46273b291d853c0559c3a');
CREATE TABLE revisions (
	id INTEGER NOT NULL, 
	repository VARCHAR NOT NULL, 
	"commit" VARCHAR NOT NULL, 
	subject TEXT NOT NULL, 
	owner VARCHAR NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	images JSON NOT NULL, 
	jobs TEXT, 
	CONSTRAINT pk_revisions PRIMARY KEY (id)
);
INSERT INTO "revisions" VALUES(1,'115debe63f7a6450a2d7654276a22bf1','475423c87489d18d3fe46273b291d853c0559c3a','Change','ann',0,'{}','{"jobs":{"train":{"secrets":[],"models":[],"inputs":[],"type":"lean","slice":25,"nodes":1,"priority":0,"retries":0,"env":{},"on":[{"push":{"branches":[],"tags":[],"paths":[]}}],"run":"echo trained; echo 42 > $RUNRIG_OUTPUT/w","needs":[],"matrix":{},"publish":{"model":"crops","path":""}},"map":{"secrets":[],"models":[],"inputs":[],"nodes":1,"priority":0,"retries":0,"env":{},"on":[{"object":{"batch":1,"wait":"30s","maxChain":25,"prefix":"incoming/","suffix":""}}],"run":"true","needs":[],"matrix":{}}}}');
CREATE TABLE run_claims (
	name VARCHAR NOT NULL, 
	at DATETIME NOT NULL, cluster VARCHAR, 
	CONSTRAINT pk_run_claims PRIMARY KEY (name)
);
INSERT INTO "run_claims" VALUES('train-9b8cbaa699a8','2026-12-30 02:26:45.445375','local');
INSERT INTO "run_claims" VALUES('fit','2026-12-30 02:26:46.972586','local');
INSERT INTO "run_claims" VALUES('broken','2026-12-30 02:26:47.460272','local');
INSERT INTO "run_claims" VALUES('desk-xmwq9','2026-12-30 02:26:48.228589','local');
INSERT INTO "run_claims" VALUES('busy','2026-12-30 02:26:49.050247','local');
INSERT INTO "run_claims" VALUES('waiting','2026-12-30 02:26:49.210575','local');
CREATE TABLE run_masks (
	run VARCHAR NOT NULL, 
	sealed TEXT NOT NULL, 
	CONSTRAINT pk_run_masks PRIMARY KEY (run)
);
CREATE TABLE runs (
	name VARCHAR NOT NULL, 
	cluster VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	ended BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	document TEXT NOT NULL, placed BOOLEAN DEFAULT 0 NOT NULL, notes JSON DEFAULT '[]' NOT NULL, sweep VARCHAR, log_expired BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (name)
);
INSERT INTO "runs" VALUES('train-9b8cbaa699a8','local','fields','ann',1,'2026-12-30 02:26:45.421357','{"name":"train-9b8cbaa699a8","revision":6,"uid":"006413f9724c4b76ab4d60bbb2b89cb7","project":"fields","createdAt":"2026-12-30T02:26:45.421357Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"sliced","amount":25,"compute":25,"profile":null},"command":["sh","-ec","echo trained; echo 42 > $RUNRIG_OUTPUT/w"],"image":null,"env":{"RUNRIG_REF":"refs/heads/main","RUNRIG_BRANCH":"main","RUNRIG_EVENT":"push","RUNRIG_REPOSITORY":"maps","RUNRIG_COMMIT":"475423c87489d18d3fe46273b291d853c0559c3a","RUNRIG_PIPELINE":"maps-9b8cbaa699a8","RUNRIG_JOB":"train"},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":null,"umask":18},"provenance":{"code":"commit-475423c87489d18d3fe46273b291d853c0559c3a","repository":"maps","commit":"475423c87489d18d3fe46273b291d853c0559c3a","pipeline":"maps-9b8cbaa699a8","job":"train","writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Succeeded","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"sliced","amount":25,"compute":25,"profile":null},"milliCpu":1000,"reservedMilliCpu":250,"memory":"256Mi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":25,"memoryMiB":11517,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:45.481163Z","bound":false,"startedAt":"2026-12-30T02:26:45.948910Z","endedAt":"2026-12-30T02:26:45.967013Z","exitCode":0,"use":null,"image":null,"limits":{"memory":"watched","compute":"accounted","by":null},"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:26:45.967013Z"}}',0,'[["2026-12-30T02:26:45.553715+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('fit','local','fields','ann',1,'2026-12-30 02:26:46.969757','{"name":"fit","revision":10,"uid":"fb16ec9343594fa3a399787fdcbdc0ab","project":"fields","createdAt":"2026-12-30T02:26:46.969757Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":1,"compute":null,"profile":null},"command":["sh","fit.sh"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/tmp/runrig-stored/code","umask":18},"provenance":{"code":"sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613","repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[{"folder":"models/crops","run":"train-9b8cbaa699a8","path":"","model":"crops","version":1}],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Succeeded","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"1Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:46.986985Z","bound":false,"startedAt":"2026-12-30T02:26:47.256196Z","endedAt":"2026-12-30T02:26:47.272539Z","exitCode":0,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:26:47.272539Z"}}',0,'[["2026-12-30T02:26:47.014453+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('broken','local','fields','ann',1,'2026-12-30 02:26:47.457567','{"name":"broken","revision":14,"uid":"6bb72a39ddf94ae48f64c406719d1a61","project":"fields","createdAt":"2026-12-30T02:26:47.457567Z","spec":{"user":"ann","account":null,"confined":false,"type":null,"ask":null,"command":["sh","-c","echo oops; exit 3"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Failed","reason":"exited with status 3","demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:47.471371Z","bound":false,"startedAt":"2026-12-30T02:26:47.719078Z","endedAt":"2026-12-30T02:26:47.740264Z","exitCode":3,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:26:47.740264Z"}}',0,'[["2026-12-30T02:26:47.493136+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('desk-xmwq9','local','fields','ann',1,'2026-12-30 02:26:48.227265','{"name":"desk-xmwq9","revision":20,"uid":"25404bf5efe44cabaff3c173224b14a6","project":"fields","createdAt":"2026-12-30T02:26:48.227265Z","spec":{"user":"ann","account":null,"confined":false,"type":"cpu-only-linux-amd64","ask":null,"command":["sh","-c","echo start >> notes; cat notes; exec sleep 600"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":null,"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":{"instance":"desk","disk":"workspace-8bb9ea33bda64e5897af01ced1b20df1","mounts":[],"ports":{}},"stoppedBy":"ann"},"status":{"phase":"Stopped","reason":"stopped by ann","demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:48.239601Z","bound":false,"startedAt":"2026-12-30T02:26:48.494684Z","endedAt":"2026-12-30T02:26:48.829747Z","exitCode":143,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:26:48.829747Z"}}',0,'[["2026-12-30T02:26:48.256466+00:00", "Starting", "being launched", 1], ["2026-12-30T02:26:48.671745+00:00", "Running", "being stopped by ann", 1]]',NULL,0);
INSERT INTO "runs" VALUES('busy','local','fields','ann',0,'2026-12-30 02:26:49.039231','{"name":"busy","revision":24,"uid":"0f9a9c5694da497088520ea6d006a264","project":"fields","createdAt":"2026-12-30T02:26:49.039231Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Running","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null},{"card":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","index":1,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:26:49.063559Z","bound":false,"startedAt":"2026-12-30T02:26:49.322984Z","endedAt":null,"exitCode":null,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":null}}',1,'[["2026-12-30T02:26:49.083963+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('waiting','local','fields','ann',0,'2026-12-30 02:26:49.209185','{"name":"waiting","revision":23,"uid":"a088db1ecde24a728751a63768b6d63f","project":"fields","createdAt":"2026-12-30T02:26:49.209185Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Queued","reason":"waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)","demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[],"endedAt":null}}',0,'[["2026-12-30T02:26:49.353919+00:00", "Queued", "waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)", 0]]',NULL,0);
CREATE TABLE secrets (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	sealed TEXT NOT NULL, 
	user VARCHAR NOT NULL, 
	changed_at DATETIME NOT NULL, 
	CONSTRAINT pk_secrets PRIMARY KEY (project, name)
);
INSERT INTO "secrets" VALUES('fields','PHRASE','gAAAAABrNGviLyT43PXAjjuA9-FF2hlVE7xbxGE-vn6PFYnCPDwxF_C5oMW4YuGwNXh6wxnQQUxywAK8WgW22QaBQH9OfKpz5N6u-DUlMS_0yn_XCOi8mLI=','ann','2026-12-30 02:26:42.748376');
CREATE TABLE server_facts (
	name VARCHAR NOT NULL, 
	value VARCHAR NOT NULL, 
	CONSTRAINT pk_server_facts PRIMARY KEY (name)
);
INSERT INTO "server_facts" VALUES('id','820896829914e486');
INSERT INTO "server_facts" VALUES('key','3455785a2cc2f4e2d0265e1e4e4219e9');
CREATE TABLE sign_in_attempts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	at DATETIME NOT NULL
);
CREATE TABLE ssh_keys (
	fingerprint VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	"key" TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_ssh_keys PRIMARY KEY (fingerprint)
);
INSERT INTO "ssh_keys" VALUES('SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA','ann','laptop','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f','2026-12-30 02:26:42.595758');
CREATE TABLE storage_offers (
	cluster VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_storage_offers PRIMARY KEY (cluster, name)
);
CREATE TABLE tokens (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	name TEXT NOT NULL, 
	user VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	used_at DATETIME, 
	parent VARCHAR, 
	CONSTRAINT pk_tokens PRIMARY KEY (id)
);
INSERT INTO "tokens" VALUES('fa6388d6f2ed','fcec4289f33e3e93dd7dbea388d897554322bc4a6de6d2596543307d86589cde','api','token','ann','2026-12-30 02:26:41.738148','2999-01-01 00:00:00.000000','2026-12-30 02:26:41.754043',NULL);
CREATE TABLE triggers (
	id VARCHAR NOT NULL, 
	repository VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	rule TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	paused BOOLEAN NOT NULL, 
	dormant BOOLEAN NOT NULL, 
	primed BOOLEAN NOT NULL, 
	echoes INTEGER NOT NULL, 
	next_at DATETIME, 
	fired_at DATETIME, 
	note TEXT, 
	CONSTRAINT pk_triggers PRIMARY KEY (id)
);
INSERT INTO "triggers" VALUES('f2b6b8522f8d7e31d1a56bb7','115debe63f7a6450a2d7654276a22bf1','fields','map','object','{"batch":1,"wait":"30s","maxChain":25,"prefix":"incoming/","suffix":""}','2026-12-30 02:26:45.102597',0,0,1,0,NULL,NULL,NULL);
CREATE TABLE users (
	name VARCHAR NOT NULL, 
	administrator BOOLEAN NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	email_notices VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	display_name TEXT, 
	email VARCHAR, 
	account VARCHAR, 
	password_hash TEXT, 
	subject VARCHAR, 
	CONSTRAINT pk_users PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('root',1,0,'all','2026-12-30 02:26:37.948550',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "users" VALUES('ann',0,0,'all','2026-12-30 02:26:41.470631',NULL,'ann@example.org',NULL,'$argon2id$v=19$m=65536,t=3,p=4$GBY/faWDeGsqpvbsrkC+MQ$XW5i9OqtVGkupjL7K/J1jr+DnQbN+FNbk0pfmu0uLBE',NULL);
CREATE TABLE volumes (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_volumes PRIMARY KEY (project, name)
);
INSERT INTO "volumes" VALUES('fields','common','{"volume":{"name":"common","project":"fields","cluster":"local","size":"1Gi","offer":null,"user":"ann","createdAt":"2026-12-30T02:26:48.068733Z","usedBy":[]},"disk":{"name":"volume-0e194132f1f9488d94d8db42020c07e0","revision":0,"project":"fields","size":"1Gi","shared":true,"storageClass":null,"nfs":null},"deleting":false}');
CREATE TABLE web_leases (
	listener INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	instance VARCHAR NOT NULL, 
	disk VARCHAR NOT NULL, 
	port INTEGER NOT NULL, 
	owner VARCHAR NOT NULL, 
	opened_at DATETIME NOT NULL, 
	CONSTRAINT pk_web_leases PRIMARY KEY (listener)
);
CREATE INDEX ix_runs_ended_created_at ON runs (ended, created_at);
CREATE INDEX ix_runs_owner_created_at ON runs (owner, created_at);
CREATE UNIQUE INDEX ix_users_account ON users (account);
CREATE UNIQUE INDEX ix_users_subject ON users (subject);
CREATE UNIQUE INDEX ix_tokens_digest ON tokens (digest);
CREATE INDEX ix_tokens_user ON tokens (user);
CREATE INDEX ix_sign_in_attempts_user ON sign_in_attempts (user);
CREATE INDEX ix_sign_in_attempts_address ON sign_in_attempts (address);
CREATE INDEX ix_sign_in_attempts_at ON sign_in_attempts (at);
CREATE INDEX ix_members_user ON members (user);
CREATE INDEX ix_audit_user_id ON audit (user, id);
CREATE INDEX ix_audit_project_id ON audit (project, id);
CREATE INDEX ix_notices_user_id ON notices (user, id);
CREATE INDEX ix_notices_user_read ON notices (user, read);
CREATE INDEX ix_deliveries_target_due_at ON deliveries (target, due_at);
CREATE INDEX ix_instance_types_sort_key_cluster_name_search_key ON instance_types (sort_key, cluster, name, search_key);
CREATE INDEX ix_instance_types_name ON instance_types (name);
CREATE INDEX ix_runs_created_at_name ON runs (created_at, name);
CREATE INDEX ix_runs_project_created_at_name ON runs (project, created_at, name);
CREATE INDEX ix_runs_placed_cluster ON runs (placed, cluster);
CREATE INDEX ix_holdings_ended ON holdings (ended);
CREATE UNIQUE INDEX ix_buckets_name ON buckets (name);
CREATE UNIQUE INDEX ix_buckets_project ON buckets (project);
CREATE UNIQUE INDEX ix_buckets_user ON buckets (user);
CREATE INDEX ix_bucket_keys_bucket ON bucket_keys (bucket);
CREATE INDEX ix_pushes_repository_number ON pushes (repository, number);
CREATE INDEX ix_pushes_handled_repository ON pushes (handled, repository);
CREATE INDEX ix_parcels_project_kind_name ON parcels (project, kind, name);
CREATE INDEX ix_model_moves_project_model ON model_moves (project, model);
CREATE INDEX ix_pipelines_due_at ON pipelines (due_at);
CREATE INDEX ix_pipelines_ended_trigger ON pipelines (ended, "trigger");
CREATE INDEX ix_pipelines_project_created_at ON pipelines (project, created_at);
CREATE INDEX ix_pipelines_repository_commit ON pipelines (repository, "commit");
CREATE INDEX ix_revisions_repository ON revisions (repository);
CREATE INDEX ix_triggers_repository ON triggers (repository);
CREATE INDEX ix_arrivals_trigger_waiting_since ON arrivals ("trigger", waiting_since);
CREATE INDEX ix_instances_project ON instances (project);
CREATE INDEX ix_ssh_keys_user ON ssh_keys (user);
CREATE INDEX ix_runs_sweep_ended ON runs (sweep, ended);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',22);
INSERT INTO "sqlite_sequence" VALUES('notices',3);
COMMIT;
