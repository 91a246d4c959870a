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
INSERT INTO "audit" VALUES(1,'2026-12-30 02:35:46.714172','root','user.add','ann','{"projects": [], "email": "ann@example.org"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(2,'2026-12-30 02:35:46.810188','root','project.add','fields','{"owner": "ann", "clusters": ["local"], "trusted": true}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(3,'2026-12-30 02:35:46.920255','root','type.add','lean','{"displayName": "\u00c4lg", "flavor": "l40s", "unit": {"cpu": 1, "memory": "1Gi", "storage": "100Gi"}}','127.0.0.1',NULL,'local',NULL);
INSERT INTO "audit" VALUES(4,'2026-12-30 02:35:47.124449','root','token.add','55967d1c41f8','{"name": "token", "of": "ann", "expires": "2027-03-30"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(5,'2026-12-30 02:35:48.189587','ann','ssh-key.add','SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA','{"name": "laptop", "of": "ann"}','127.0.0.1',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(6,'2026-12-30 02:35:48.374236','ann','secret.set','PHRASE','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(7,'2026-12-30 02:35:48.481634','ann','registry.login','registry.example.org','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(8,'2026-12-30 02:35:48.597414','ann','template.set','plain','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(9,'2026-12-30 02:35:48.818478','ann','key.add','runrig-fields','{"writes": true}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(10,'2026-12-30 02:35:50.488070','ann','repository.add','maps','{}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(11,'2026-12-30 02:35:51.268613','ann','repository.push','maps','{"refs": ["refs/heads/main", "refs/tags/v1"], "count": 2}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(12,'2026-12-30 02:35:52.151735','ann','run.add','train-994c7e71d3b0','{}',NULL,'fields','local',NULL);
INSERT INTO "audit" VALUES(13,'2026-12-30 02:35:53.289289','ann','model.add','crops@1','{"run": "train-994c7e71d3b0"}',NULL,'fields',NULL,NULL);
INSERT INTO "audit" VALUES(14,'2026-12-30 02:35:53.452074','ann','model.promote','crops@1','{"alias": "production"}','127.0.0.1','fields',NULL,NULL);
INSERT INTO "audit" VALUES(15,'2026-12-30 02:35:53.934541','ann','run.add','fit','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(16,'2026-12-30 02:35:54.690525','ann','run.add','broken','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(17,'2026-12-30 02:35:55.479477','ann','volume.add','common','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(18,'2026-12-30 02:35:55.684002','ann','instance.add','desk','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(19,'2026-12-30 02:35:55.718456','ann','run.add','desk-49pns','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(20,'2026-12-30 02:35:56.329315','ann','instance.stop','desk','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(21,'2026-12-30 02:35:57.017037','ann','run.add','busy','{}','127.0.0.1','fields','local',NULL);
INSERT INTO "audit" VALUES(22,'2026-12-30 02:35:57.266164','ann','run.add','waiting','{}','127.0.0.1','fields','local',NULL);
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
INSERT INTO "bucket_keys" VALUES('RR551A61831029139750','28b6ed0656f9f4e4','ann',NULL,1,1,NULL,0);
INSERT INTO "bucket_keys" VALUES('RR6B001BDD18DBC96ED1','28b6ed0656f9f4e4',NULL,NULL,1,1,NULL,0);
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
INSERT INTO "buckets" VALUES('28b6ed0656f9f4e4','runrig-fields','fields',NULL,0,'folder',NULL,NULL,'50e89d86d06c9f0d9fb11e289a7b00f5','["ann", "root"]',NULL);
INSERT INTO "buckets" VALUES('b4724ce36dadb575','user-ann',NULL,'ann',0,NULL,NULL,NULL,NULL,'[]',NULL);
INSERT INTO "buckets" VALUES('18d6220a90a03602','vault-18d6220a90a03602',NULL,NULL,1,'folder',NULL,NULL,'4ddb2add70310df5053530fafa409638','[]',NULL);
INSERT INTO "buckets" VALUES('52fc2bffafbebc8a','runrig-default','default',NULL,0,NULL,NULL,NULL,NULL,'[]',NULL);
INSERT INTO "buckets" VALUES('2514ef69b20f3188','user-root',NULL,'root',0,NULL,NULL,NULL,NULL,'[]',NULL);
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
INSERT INTO "holdings" VALUES('train-994c7e71d3b0',1,1.79859815222028303141e+09,1.7985981527980360985e+09,0.25,NULL,0.0,1);
INSERT INTO "holdings" VALUES('fit',1,1.79859815395341897012e+09,1.79859815439306902889e+09,1.0,NULL,0.0,1);
INSERT INTO "holdings" VALUES('busy',1,1.79859815704093503954e+09,NULL,2.0,NULL,0.0,1);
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
INSERT INTO "instance_types" VALUES('local','cpu-only-linux-amd64','{"name":"cpu-only-linux-amd64","revision":21,"displayName":null,"cluster":"local","flavor":"CPU-only","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":1,"memory":"2Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":14,"remaining":14}},"profiles":{},"limits":null,"simulated":true,"asOf":null}','cpu-only-linux-amd64','cpu-only-linux-amd64
');
INSERT INTO "instance_types" VALUES('local','nvidia-l40s-linux-amd64','{"name":"nvidia-l40s-linux-amd64","revision":21,"displayName":null,"cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":8,"memory":"100Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"watched","compute":"accounted","by":null},"simulated":true,"asOf":null}','nvidia-l40s-linux-amd64','nvidia-l40s-linux-amd64
');
INSERT INTO "instance_types" VALUES('local','lean','{"name":"lean","revision":21,"displayName":"Älg","cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":false,"unit":{"cpu":1,"memory":"1Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"watched","compute":"accounted","by":null},"simulated":true,"asOf":null}','alg','lean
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
INSERT INTO "instances" VALUES('desk','fields','ann','desk-49pns','{"id":"workspace-c5cc3ce9245a40d9a7dc6d0eb96c2114","owner":"ann","createdAt":"2026-12-30T02:35:55.659371Z","wish":{"image":null,"command":["sh","-c","echo start >> notes; cat notes; exec sleep 600"],"env":{},"ports":[],"volumes":[],"type":"cpu-only-linux-amd64","gpus":null,"shares":null,"slice":null,"compute":null,"partition":null,"cpus":null,"name":"desk","project":"fields","cluster":"local","template":"shell","secrets":[],"storage":"15Gi","shared":false},"demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"runs":["desk-49pns"],"askedAt":"2026-12-30T02:35:55.674703Z","image":null,"ports":[],"mounted":[],"warnings":[],"answered":false,"extendedUntil":null,"warnedOf":null,"deleting":false}',NULL);
CREATE TABLE local_resources (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_local_resources PRIMARY KEY (kind, name)
);
INSERT INTO "local_resources" VALUES('InstanceType','cpu-only-linux-amd64','{"name":"cpu-only-linux-amd64","revision":21,"displayName":null,"cluster":"local","flavor":"CPU-only","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":1,"memory":"2Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":14,"remaining":14}},"profiles":{},"limits":null,"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('InstanceType','nvidia-l40s-linux-amd64','{"name":"nvidia-l40s-linux-amd64","revision":21,"displayName":null,"cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":true,"unit":{"cpu":8,"memory":"100Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"watched","compute":"accounted","by":null},"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('InstanceType','lean','{"name":"lean","revision":21,"displayName":"Älg","cluster":"local","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","state":"Active","derived":false,"unit":{"cpu":1,"memory":"1Gi","storage":"100Gi"},"capacity":{"exclusive":{"onceMaxRequest":0,"remaining":0},"shared":{"onceMaxRequest":0,"remaining":0},"sliced":{"onceMaxRequest":0,"remaining":0},"partitioned":{"onceMaxRequest":0,"remaining":0},"cpu":{"onceMaxRequest":0,"remaining":0}},"profiles":{},"limits":{"memory":"watched","compute":"accounted","by":null},"simulated":true,"asOf":null}');
INSERT INTO "local_resources" VALUES('Memory','scheduler','{"name":"scheduler","revision":0,"uses":[{"flavor":"CPU-only","project":"fields","user":"ann","seconds":1.267316126162282,"at":1798598156.672259},{"flavor":"NVIDIA-L40S","project":"fields","user":"ann","seconds":0.5840879028809346,"at":1798598154.393069}],"served":{"NVIDIA-L40S":1798598157.040935,"CPU-only":1798598155.727141},"mix":{"arrivals":4,"seen":[{"flavor":"NVIDIA-L40S","mode":"exclusive","size":2000,"milliCpu":1984,"memoryMiB":2048,"group":null,"weight":32,"recent":0},{"flavor":"NVIDIA-L40S","mode":"sliced","size":250,"milliCpu":248,"memoryMiB":256,"group":null,"weight":16,"recent":0},{"flavor":"NVIDIA-L40S","mode":"exclusive","size":1000,"milliCpu":992,"memoryMiB":1024,"group":null,"weight":16,"recent":0}],"groups":[]}}');
INSERT INTO "local_resources" VALUES('Workload','busy','{"name":"busy","revision":23,"uid":"e27fc8681ff543528652e286884c7fc2","project":"fields","createdAt":"2026-12-30T02:35:57.012910Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","environment":{"PATH":"/usr/bin:/bin"},"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Running","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null},{"card":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","index":1,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:57.040935Z","bound":false,"startedAt":"2026-12-30T02:35:57.374960Z","endedAt":null,"exitCode":null,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":null}}');
INSERT INTO "local_resources" VALUES('Workload','waiting','{"name":"waiting","revision":22,"uid":"6c7c3c9ac6b6459b8b46f7fb051871f8","project":"fields","createdAt":"2026-12-30T02:35:57.261600Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","environment":{"PATH":"/usr/bin:/bin"},"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Queued","reason":"waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)","demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[],"endedAt":null}}');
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
INSERT INTO "model_versions" VALUES('fields','crops',1,'train-994c7e71d3b0','',3,'ann','2026-12-30 02:35:53.282645',0,'38231011e0d57f1d5c5eb1e7817d7c673a31ee1f',NULL);
CREATE TABLE nodes (
	cluster VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_nodes PRIMARY KEY (cluster, name)
);
INSERT INTO "nodes" VALUES('local','a','{"name":"a","revision":2,"cluster":"local","os":"linux","arch":"amd64","cpu":16,"memory":"200Gi","outsideMilliCpu":0,"outsideMemoryMiB":0,"withheld":null,"drained":null,"troubles":[],"cards":[{"vendor":"nvidia","index":0,"id":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","model":"NVIDIA L40S","memoryMiB":46068,"pciAddress":"00000000:01:00.0","pciId":null,"pciSubsystem":null,"minor":0,"driver":"580.105.08","runtime":"13.0","capability":"8.9","healthy":true,"note":null,"withheld":null,"wholeOnly":false,"mig":null,"migPending":false,"laidOut":null,"profiles":[],"variants":[],"partitions":[],"processes":[],"links":null,"fabric":null,"resource":null,"preset":null,"slicing":{"memory":"watched","compute":"accounted","by":null,"most":null,"units":null,"lack":"runrig was installed without a working C compiler, so it lacks the library that enforces slices: install gcc and glibc''s headers, then reinstall runrig with `pip install --force-reinstall --no-cache-dir`"},"simulated":true},{"vendor":"nvidia","index":1,"id":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","model":"NVIDIA L40S","memoryMiB":46068,"pciAddress":"00000000:02:00.0","pciId":null,"pciSubsystem":null,"minor":1,"driver":"580.105.08","runtime":"13.0","capability":"8.9","healthy":true,"note":null,"withheld":null,"wholeOnly":false,"mig":null,"migPending":false,"laidOut":null,"profiles":[],"variants":[],"partitions":[],"processes":[],"links":null,"fabric":null,"resource":null,"preset":null,"slicing":{"memory":"watched","compute":"accounted","by":null,"most":null,"units":null,"lack":"runrig was installed without a working C compiler, so it lacks the library that enforces slices: install gcc and glibc''s headers, then reinstall runrig with `pip install --force-reinstall --no-cache-dir`"},"simulated":true}],"note":null,"simulated":true}');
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
INSERT INTO "notices" VALUES(1,'2026-12-30 02:35:53.351896','ann','pipeline.succeeded','maps-994c7e71d3b0','pipeline maps-994c7e71d3b0 succeeded',0,'fields');
INSERT INTO "notices" VALUES(2,'2026-12-30 02:35:54.537655','ann','run.succeeded','fit','run fit succeeded',0,'fields');
INSERT INTO "notices" VALUES(3,'2026-12-30 02:35:55.159635','ann','run.failed','broken','run broken failed: exited with status 3',0,'fields');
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
INSERT INTO "parcels" VALUES('code/commit-38231011e0d57f1d5c5eb1e7817d7c673a31ee1f.6a02b77a1fa6.zip','vault-18d6220a90a03602','fields','code','commit-38231011e0d57f1d5c5eb1e7817d7c673a31ee1f',327,'2026-12-30 02:35:51.969936','kept');
INSERT INTO "parcels" VALUES('outputs/train-994c7e71d3b0.98099bc89ee1.zip','vault-18d6220a90a03602','fields','outputs','train-994c7e71d3b0',103,'2026-12-30 02:35:52.891781','kept');
INSERT INTO "parcels" VALUES('code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.b307fb85673e.zip','vault-18d6220a90a03602','fields','code','sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613',172,'2026-12-30 02:35:53.799463','kept');
INSERT INTO "parcels" VALUES('outputs/fit.b59ebc5212da.zip','vault-18d6220a90a03602','fields','outputs','fit',109,'2026-12-30 02:35:54.491946','kept');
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
INSERT INTO "pipelines" VALUES('maps-994c7e71d3b0','fields','ann','e803c84b3266819ace83fac2970b8fd3','38231011e0d57f1d5c5eb1e7817d7c673a31ee1f','2026-12-30 02:35:51.453253',1,'{"name":"maps-994c7e71d3b0","project":"fields","repository":"maps","commit":"38231011e0d57f1d5c5eb1e7817d7c673a31ee1f","subject":"Change","user":"ann","kind":"push","cause":"main","event":{},"phase":"Succeeded","steps":[{"name":"train","job":"train","builds":false,"parameters":{},"needs":[],"state":"Succeeded","reason":"made crops@1","runs":["train-994c7e71d3b0"],"image":null,"tag":null}],"createdAt":"2026-12-30T02:35:51.453253Z","endedAt":"2026-12-30T02:35:53.341917Z"}','{"jobs":{"train":{"secrets":[],"models":[],"inputs":[],"type":"lean","slice":25,"nodes":1,"priority":0,"retries":0,"env":{},"run":"echo trained; echo 42 > $RUNRIG_OUTPUT/w","needs":[],"matrix":{},"publish":{"model":"crops","path":""}}},"variables":{"RUNRIG_REF":"refs/heads/main","RUNRIG_BRANCH":"main","RUNRIG_EVENT":"push","RUNRIG_REPOSITORY":"maps","RUNRIG_COMMIT":"38231011e0d57f1d5c5eb1e7817d7c673a31ee1f","RUNRIG_PIPELINE":"maps-994c7e71d3b0"},"images":{}}','{"event": "push", "repository": "maps", "commit": "38231011e0d57f1d5c5eb1e7817d7c673a31ee1f", "pipeline": "maps-994c7e71d3b0", "ref": "refs/heads/main", "branch": "main", "before": null, "user": "ann"}',0,1,NULL,NULL,NULL);
CREATE TABLE projects (
	name VARCHAR NOT NULL, 
	private BOOLEAN NOT NULL, 
	trusted BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	display_name TEXT, 
	CONSTRAINT pk_projects PRIMARY KEY (name)
);
INSERT INTO "projects" VALUES('default',1,0,'2026-12-30 02:35:42.761945',NULL);
INSERT INTO "projects" VALUES('fields',0,1,'2026-12-30 02:35:46.791813',NULL);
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
INSERT INTO "pushes" VALUES(1,'0403c5fbae8d1385438acc2c','e803c84b3266819ace83fac2970b8fd3','2026-12-30 02:35:51.254186','ann','refs/heads/main',NULL,'38231011e0d57f1d5c5eb1e7817d7c673a31ee1f',0,1,0,'["Pipeline maps-994c7e71d3b0: follow it with `runrig pipelines wait maps-994c7e71d3b0`.", "  train: run train-994c7e71d3b0"]');
INSERT INTO "pushes" VALUES(2,'7824a6b721d753f40c22eb1d','e803c84b3266819ace83fac2970b8fd3','2026-12-30 02:35:51.254186','ann','refs/tags/v1',NULL,'38231011e0d57f1d5c5eb1e7817d7c673a31ee1f',0,1,0,'["runrig.yaml is sound, and has no job for this push."]');
CREATE TABLE registry_logins (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_registry_logins PRIMARY KEY (project, name)
);
INSERT INTO "registry_logins" VALUES('fields','registry.example.org','gAAAAABrNG4EjbnCyY92bTkUdIe8iDbl7X3B_DHajpTxQm7fYiXUsmaw-Iyek_2XSt-yFnN53e2Vtn2rReiCakeFYDxJKT_TTQjbEvMMJACQjz7JiMU7vzfezFvnGNmCN-jJTteCeKnbNtE_IlY1QSzaka-4covnd9Lh_vClbqMdfhAfzb_z_NskZwVXpKod2mMlNjEvkfAN');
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
INSERT INTO "repositories" VALUES('e803c84b3266819ace83fac2970b8fd3','fields','maps','main','ann','2026-12-30 02:35:50.456671','2026-12-30 02:35:51.254186',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE repository_refs (
	repository VARCHAR NOT NULL, 
	ref VARCHAR NOT NULL, 
	"commit" VARCHAR NOT NULL, 
	CONSTRAINT pk_repository_refs PRIMARY KEY (repository, ref)
);
INSERT INTO "repository_refs" VALUES('e803c84b3266819ace83fac2970b8fd3','refs/heads/main','38231011e0d57f1d5c5eb1e7817d7c673a31ee1f');
INSERT INTO "repository_refs" VALUES('e803c84b3266819ace83fac2970b8fd3','refs/tags/v1','38231011e0d57f1d5c5eb1e7817d7c673a31ee1f');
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
INSERT INTO "revisions" VALUES(1,'e803c84b3266819ace83fac2970b8fd3','38231011e0d57f1d5c5eb1e7817d7c673a31ee1f','Change','ann',0,'{}','{"jobs":{"train":{"secrets":[],"models":[],"inputs":[],"type":"lean","slice":25,"nodes":1,"priority":0,"retries":0,"env":{},"on":[{"push":{"branches":[],"tags":[],"paths":[]}}],"run":"echo trained; echo 42 > $RUNRIG_OUTPUT/w","needs":[],"matrix":{},"publish":{"model":"crops","path":""}},"map":{"secrets":[],"models":[],"inputs":[],"nodes":1,"priority":0,"retries":0,"env":{},"on":[{"object":{"batch":1,"wait":"30s","maxChain":25,"prefix":"incoming/","suffix":""}}],"run":"true","needs":[],"matrix":{}}}}');
CREATE TABLE run_claims (
	name VARCHAR NOT NULL, 
	at DATETIME NOT NULL, cluster VARCHAR, 
	CONSTRAINT pk_run_claims PRIMARY KEY (name)
);
INSERT INTO "run_claims" VALUES('train-994c7e71d3b0','2026-12-30 02:35:52.137278','local');
INSERT INTO "run_claims" VALUES('fit','2026-12-30 02:35:53.924563','local');
INSERT INTO "run_claims" VALUES('broken','2026-12-30 02:35:54.680842','local');
INSERT INTO "run_claims" VALUES('desk-49pns','2026-12-30 02:35:55.713121','local');
INSERT INTO "run_claims" VALUES('busy','2026-12-30 02:35:57.016439','local');
INSERT INTO "run_claims" VALUES('waiting','2026-12-30 02:35:57.265677','local');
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
INSERT INTO "runs" VALUES('train-994c7e71d3b0','local','fields','ann',1,'2026-12-30 02:35:52.085061','{"name":"train-994c7e71d3b0","revision":5,"uid":"07e1cfa357374d08b56e002dfa082cba","project":"fields","createdAt":"2026-12-30T02:35:52.085061Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"sliced","amount":25,"compute":25,"profile":null},"command":["sh","-ec","echo trained; echo 42 > $RUNRIG_OUTPUT/w"],"image":null,"env":{"RUNRIG_REF":"refs/heads/main","RUNRIG_BRANCH":"main","RUNRIG_EVENT":"push","RUNRIG_REPOSITORY":"maps","RUNRIG_COMMIT":"38231011e0d57f1d5c5eb1e7817d7c673a31ee1f","RUNRIG_PIPELINE":"maps-994c7e71d3b0","RUNRIG_JOB":"train"},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":null,"umask":18},"provenance":{"code":"commit-38231011e0d57f1d5c5eb1e7817d7c673a31ee1f","repository":"maps","commit":"38231011e0d57f1d5c5eb1e7817d7c673a31ee1f","pipeline":"maps-994c7e71d3b0","job":"train","writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Succeeded","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"sliced","amount":25,"compute":25,"profile":null},"milliCpu":1000,"reservedMilliCpu":250,"memory":"256Mi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":25,"memoryMiB":11517,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:52.220283Z","bound":false,"startedAt":"2026-12-30T02:35:52.785530Z","endedAt":"2026-12-30T02:35:52.798036Z","exitCode":0,"use":null,"image":null,"limits":{"memory":"watched","compute":"accounted","by":null},"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:35:52.798036Z"}}',0,'[["2026-12-30T02:35:52.293965+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('fit','local','fields','ann',1,'2026-12-30 02:35:53.904148','{"name":"fit","revision":9,"uid":"7b486daf59084f738fc1cc81cf8707f1","project":"fields","createdAt":"2026-12-30T02:35:53.904148Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":1,"compute":null,"profile":null},"command":["sh","fit.sh"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/tmp/runrig-stored/code","umask":18},"provenance":{"code":"sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613","repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[{"folder":"models/crops","run":"train-994c7e71d3b0","path":"","model":"crops","version":1}],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Succeeded","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"1Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:53.953419Z","bound":false,"startedAt":"2026-12-30T02:35:54.371340Z","endedAt":"2026-12-30T02:35:54.393069Z","exitCode":0,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:35:54.393069Z"}}',0,'[["2026-12-30T02:35:54.055868+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('broken','local','fields','ann',1,'2026-12-30 02:35:54.660122','{"name":"broken","revision":13,"uid":"a71d211777d341089a29ca9cea9fd71d","project":"fields","createdAt":"2026-12-30T02:35:54.660122Z","spec":{"user":"ann","account":null,"confined":false,"type":null,"ask":null,"command":["sh","-c","echo oops; exit 3"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Failed","reason":"exited with status 3","demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:54.731798Z","bound":false,"startedAt":"2026-12-30T02:35:55.037357Z","endedAt":"2026-12-30T02:35:55.053997Z","exitCode":3,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:35:55.053997Z"}}',0,'[["2026-12-30T02:35:54.764800+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('desk-49pns','local','fields','ann',1,'2026-12-30 02:35:55.707274','{"name":"desk-49pns","revision":19,"uid":"0226778f299d41fc927c872ecad07183","project":"fields","createdAt":"2026-12-30T02:35:55.707274Z","spec":{"user":"ann","account":null,"confined":false,"type":"cpu-only-linux-amd64","ask":null,"command":["sh","-c","echo start >> notes; cat notes; exec sleep 600"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":null,"umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":{"instance":"desk","disk":"workspace-c5cc3ce9245a40d9a7dc6d0eb96c2114","mounts":[],"ports":{}},"stoppedBy":"ann"},"status":{"phase":"Stopped","reason":"stopped by ann","demand":{"type":"cpu-only-linux-amd64","flavor":"CPU-only","os":"linux","arch":"amd64","ask":{"mode":"cpu","amount":1,"compute":null,"profile":null},"milliCpu":1000,"reservedMilliCpu":1000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:55.727141Z","bound":false,"startedAt":"2026-12-30T02:35:56.062186Z","endedAt":"2026-12-30T02:35:56.672259Z","exitCode":143,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":"2026-12-30T02:35:56.672259Z"}}',0,'[["2026-12-30T02:35:55.764479+00:00", "Starting", "being launched", 1], ["2026-12-30T02:35:56.646693+00:00", "Running", "being stopped by ann", 1]]',NULL,0);
INSERT INTO "runs" VALUES('busy','local','fields','ann',0,'2026-12-30 02:35:57.012910','{"name":"busy","revision":23,"uid":"e27fc8681ff543528652e286884c7fc2","project":"fields","createdAt":"2026-12-30T02:35:57.012910Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Running","reason":null,"demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[{"number":1,"members":[{"node":"a","grants":[{"card":"GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305","index":0,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null},{"card":"GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f","index":1,"amount":1,"memoryMiB":46068,"start":null,"partition":null,"share":null}],"simulated":true,"clique":null}],"placedAt":"2026-12-30T02:35:57.040935Z","bound":false,"startedAt":"2026-12-30T02:35:57.374960Z","endedAt":null,"exitCode":null,"use":null,"image":null,"limits":null,"overrun":null,"interruption":null,"outcome":null}],"endedAt":null}}',1,'[["2026-12-30T02:35:57.152114+00:00", "Starting", "being launched", 1]]',NULL,0);
INSERT INTO "runs" VALUES('waiting','local','fields','ann',0,'2026-12-30 02:35:57.261600','{"name":"waiting","revision":22,"uid":"6c7c3c9ac6b6459b8b46f7fb051871f8","project":"fields","createdAt":"2026-12-30T02:35:57.261600Z","spec":{"user":"ann","account":null,"confined":false,"type":"lean","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"command":["sh","-c","echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"],"image":null,"env":{},"time":null,"nodes":1,"priority":0,"retries":0,"sweep":null,"origin":{"directory":"/","umask":18},"provenance":{"code":null,"repository":null,"commit":null,"pipeline":null,"job":null,"writer":null,"parameters":{},"inputs":[],"secrets":[],"rerunOf":null},"carriage":{"files":false,"variables":false,"login":false},"builds":false,"workspace":null,"stoppedBy":null},"status":{"phase":"Queued","reason":"waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)","demand":{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":2,"compute":null,"profile":null},"milliCpu":2000,"reservedMilliCpu":2000,"memory":"2Gi","percent":null},"attempts":[],"endedAt":null}}',0,'[["2026-12-30T02:35:57.356819+00:00", "Queued", "waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)", 0]]',NULL,0);
CREATE TABLE secrets (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	sealed TEXT NOT NULL, 
	user VARCHAR NOT NULL, 
	changed_at DATETIME NOT NULL, 
	CONSTRAINT pk_secrets PRIMARY KEY (project, name)
);
INSERT INTO "secrets" VALUES('fields','PHRASE','gAAAAABrNG4EMLFFmLJQLix4eTISgMKp0gDKi2PUSshrJoveSrGaVj3GXlXMXKq7CU1TN1QwrLtNuKXkRotxWUN2CJms7_zLURTxBdq7ptVffftEpwYPUpU=','ann','2026-12-30 02:35:48.363449');
CREATE TABLE server_facts (
	name VARCHAR NOT NULL, 
	value VARCHAR NOT NULL, 
	CONSTRAINT pk_server_facts PRIMARY KEY (name)
);
INSERT INTO "server_facts" VALUES('id','86c28a3db514c5a7');
INSERT INTO "server_facts" VALUES('key','302e1f096cf7e73e61d89cdeb4f3afb1');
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
INSERT INTO "ssh_keys" VALUES('SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA','ann','laptop','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f','2026-12-30 02:35:48.189506');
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
INSERT INTO "tokens" VALUES('55967d1c41f8','5d270e129c8a61aea1d41aacb4c22b51c83e29fcaaf8c0542185ef6b020b0212','api','token','ann','2026-12-30 02:35:47.089268','2999-01-01 00:00:00.000000','2026-12-30 02:35:47.157257',NULL);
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
INSERT INTO "triggers" VALUES('87204ce62064920cbb50a47b','e803c84b3266819ace83fac2970b8fd3','fields','map','object','{"batch":1,"wait":"30s","maxChain":25,"prefix":"incoming/","suffix":""}','2026-12-30 02:35:51.442687',0,0,1,0,NULL,NULL,NULL);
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
INSERT INTO "users" VALUES('root',1,0,'all','2026-12-30 02:35:43.206562',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "users" VALUES('ann',0,0,'all','2026-12-30 02:35:46.713871',NULL,'ann@example.org',NULL,'$argon2id$v=19$m=65536,t=3,p=4$65ZUfMUpuaplfagffM1q/g$QI4setMMJJ+ehttEA/dXsYC+ArtOxdpjgBpvfeQInjc',NULL);
CREATE TABLE volumes (
	project VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_volumes PRIMARY KEY (project, name)
);
INSERT INTO "volumes" VALUES('fields','common','{"volume":{"name":"common","project":"fields","cluster":"local","size":"1Gi","offer":null,"user":"ann","createdAt":"2026-12-30T02:35:55.457260Z","usedBy":[]},"disk":{"name":"volume-658319cd9fd8440798b10bc9fcc32f8d","revision":0,"project":"fields","size":"1Gi","shared":true,"storageClass":null,"nfs":null},"deleting":false}');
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
