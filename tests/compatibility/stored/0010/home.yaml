data/buckets/64c12b82d27da363/drafts: null
data/buckets/64c12b82d27da363/facts/0302d679692f2b8ef8bd671a1aad885e-18f5e6f60a55781a:
  content: '{"etag": "797a5f3f9d30aac59e90422f2d5d7488", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597570614323082
data/buckets/64c12b82d27da363/facts/7c636e0f8e34c838ebe46da9f3d26807-18f5e6f65212bb21:
  content: '{"etag": "823446405f8ad75b9dba3c00f9e9bae3", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597571817991945
data/buckets/64c12b82d27da363/facts/ae594f483bada09f75622fc4abfd4436-18f5e6f6b2591a62:
  content: '{"etag": "bf3670b0f1e4762ba1c4a570b30dbbb4", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597573433058480
data/buckets/64c12b82d27da363/facts/d55fc3d269074dbec53a4687c68baff7-18f5e6f68bc5667e:
  content: '{"etag": "6bd8a4d9ecdba4fe51a253c8bbe9835e", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597572786090685
data/buckets/64c12b82d27da363/objects/code/commit-aabf88735d516cda7a6fce5acc6ec594587cc4ca.d687ba691a56.zip:
  content: !!binary |
    UEsDBAoAAAAIAEQTnl3dISSIlQAAAL8AAAALAAkAcnVucmlnLnlhbWxVVAUAAcFrNGsljTsLwjAU
    hff+ijsIXYRC0SWCq7iolHaWNr3alCQ35IFKyX83TbfznQdnpsGxAsDbXuhVAJBmYIKbMvifQQYS
    e53RScET18dMNqQq8om2OY6njQ41nGHXdLfmenneu/bRtdUnL0wYpHATg0XRiJIBt2RcTJnqTXLX
    74WGGblPwlh8iS8DoTkpod9VjPvttPQ2YBmLP1BLAQIAAAoAAAAIAEQTnl3dISSIlQAAAL8AAAAL
    AAkAAAAAAAEAAAAAAAAAAABydW5yaWcueWFtbFVUBQABwWs0a1BLBQYAAAAAAQABAEIAAADHAAAA
    KABhYWJmODg3MzVkNTE2Y2RhN2E2ZmNlNWFjYzZlYzU5NDU4N2NjNGNh
  mode: '600'
  mtime: 1798597570614097946
? data/buckets/64c12b82d27da363/objects/code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.0f2f50b16b62.zip
: content: !!binary |
    UEsDBBQAAAAAAAAAIQDASqptPgAAAD4AAAAGAAAAZml0LnNoZWNobyBmaXR0ZWQ7IGNwICIkUlVO
    UklHX01PREVMX0NST1BTL3ciICIkUlVOUklHX09VVFBVVC9jb3B5IgpQSwECFAMUAAAAAAAAACEA
    wEqqbT4AAAA+AAAABgAAAAAAAAAAAAAApIEAAAAAZml0LnNoUEsFBgAAAAABAAEANAAAAGIAAAAA
    AA==
  mode: '600'
  mtime: 1798597572785694334
data/buckets/64c12b82d27da363/objects/outputs/fit.981d6b420b2b.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAAEAAAAY29weTQyClBLAQIUAxQAAAAAAAAAIQAxKYbR
    AwAAAAMAAAAEAAAAAAAAAAAAAACkgQAAAABjb3B5UEsFBgAAAAABAAEAMgAAACUAAAAAAA==
  mode: '600'
  mtime: 1798597573432908386
data/buckets/64c12b82d27da363/objects/outputs/train-82926f119c90.e23b7d4cabb2.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAABAAAAdzQyClBLAQIUAxQAAAAAAAAAIQAxKYbRAwAA
    AAMAAAABAAAAAAAAAAAAAACkgQAAAAB3UEsFBgAAAAABAAEALwAAACIAAAAAAA==
  mode: '600'
  mtime: 1798597571817683745
data/buckets/64c12b82d27da363/uploads: null
data/buckets/8982e4b72b4bdf14/drafts: null
data/buckets/8982e4b72b4bdf14/facts/e7554f3abb6368579e108b12ee4054e0-18f5e6f5a53f9be8:
  content: '{"etag": "f69f5b72bc79a92dc70c63c9aa142e36", "writer": null, "headers": {"content-type": "text/csv"}}'
  mode: '600'
  mtime: 1798597568918349667
data/buckets/8982e4b72b4bdf14/objects/plots/älg.csv:
  content: 'a,b

    '
  mode: '600'
  mtime: 1798597568918166504
data/buckets/8982e4b72b4bdf14/uploads: null
data/drafts: null
data/repositories/859e8b251a46e08214d46767701cd56e/HEAD:
  content: 'ref: refs/heads/main

    '
  mode: '600'
  mtime: 1798597569053700537
data/repositories/859e8b251a46e08214d46767701cd56e/config:
  content: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
  mode: '600'
  mtime: 1798597569053953113
data/repositories/859e8b251a46e08214d46767701cd56e/info/attributes:
  content: '* -export-ignore -export-subst

    '
  mode: '600'
  mtime: 1798597569048501096
data/repositories/859e8b251a46e08214d46767701cd56e/objects/7a/aea43bf9ac7780fd44910dd735ff02dfdea15e:
  content: !!binary |
    eAEdzE0KwjAQQGHXOcXsBTHayQ8UceUJvMB0Og0VQ0o6SHt7o2/z7Z5SAntxhzK8hBWIhikEf8UR
    reORPLmJBYnZCWPsMHjmjsnovghwyXlWo+3xsT+SVHjKqo1e/95lo7y85VRquoH1MWD06CIczy1j
    HnNd1XwBJuIpiw==
  mode: '400'
  mtime: 1798597569808606654
data/repositories/859e8b251a46e08214d46767701cd56e/objects/aa/bf88735d516cda7a6fce5acc6ec594587cc4ca:
  content: !!binary |
    eAGVjUEKwjAQRV3nFLMXZIbOJA2ICF7BCyTppBWMKTGCx1d7A//mbd7jp1rKrQNZ2vWmCtkPA5Lw
    NDlkjCnazIkZmaKgyJhVrUZiE159qQ2u+uza4Ng3nvUdynrXQ23zCcj5UbwT62GP35m0nf38vzJz
    WcJjVvMBuvc0Ew==
  mode: '400'
  mtime: 1798597569796606653
data/repositories/859e8b251a46e08214d46767701cd56e/objects/f3/a0e47bd7c174687324c72ad36aa3f77dd331d4:
  content: !!binary |
    eAEljTsLwjAUhZ37K+4gdBFKiw5GcBUXldLO0qRXm5ImIQ9USv67abqd7zw4VCgK5bHcjIpakgE4
    03G5CAAlCWhvhwTup5GAwE4mtIKzyNUhkfGximxQ6xz700r7Cs6wrdtbfb08723zaJvikxbaU8Ht
    QGCeVI+CADNK2xCzqdPRXb5nRUdkLgpt8MW/BLhkauLyXYSwg3SaO+MxD9kf7uI9ig==
  mode: '400'
  mtime: 1798597569748606651
data/repositories/859e8b251a46e08214d46767701cd56e/objects/f9/330154dd7040bcb6f4c44041b50558fee6eb14:
  content: !!binary |
    eAErKUpNVTC2ZDA0MDAzMVEoKs0rykzXq0zMzWH4vOBJ9fWDJRnFKse1Lmct/l572fAKAI/jFB4=
  mode: '400'
  mtime: 1798597569788606653
data/repositories/859e8b251a46e08214d46767701cd56e/objects/info: null
data/repositories/859e8b251a46e08214d46767701cd56e/objects/pack: null
data/repositories/859e8b251a46e08214d46767701cd56e/refs/heads/main:
  content: 'aabf88735d516cda7a6fce5acc6ec594587cc4ca

    '
  mode: '600'
  mtime: 1798597569848606656
data/repositories/859e8b251a46e08214d46767701cd56e/refs/tags/v1:
  content: '7aaea43bf9ac7780fd44910dd735ff02dfdea15e

    '
  mode: '600'
  mtime: 1798597569856606656
data/repositories/859e8b251a46e08214d46767701cd56e/turn:
  content: ''
  mode: '600'
  mtime: 1798597569689978356
runs/4da28978b45a4544b16a5ffef03207b2-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597571378393869
runs/4da28978b45a4544b16a5ffef03207b2-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597571372606721
runs/4da28978b45a4544b16a5ffef03207b2-1/log:
  content: 'trained

    '
  mode: '600'
  mtime: 1798597571632606732
runs/4da28978b45a4544b16a5ffef03207b2-1/state.json:
  content: '{"started_at": 1798597571.6250796, "ended_at": 1798597571.6382694, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/654e5770c3454be595e3d58ea5e016fd-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597573750713954
runs/654e5770c3454be595e3d58ea5e016fd-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597573744606823
runs/654e5770c3454be595e3d58ea5e016fd-1/log:
  content: 'oops

    '
  mode: '600'
  mtime: 1798597573980606833
runs/654e5770c3454be595e3d58ea5e016fd-1/state.json:
  content: '{"started_at": 1798597573.9593544, "ended_at": 1798597573.9840732, "exit_code": 3, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/6c893e032ce149ba93874446eadaeb50-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597575260466916
runs/6c893e032ce149ba93874446eadaeb50-1/launch.json:
  content: '{"argv": ["sh", "-c", "echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"], "env": {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "2", "HOME": "/root", "USER": "root", "LOGNAME":
    "root", "PATH": "/usr/bin:/bin", "RUNRIG_BUCKET": "runrig-fields", "AWS_ACCESS_KEY_ID": "RRBEDD038D2509BC154C", "AWS_SECRET_ACCESS_KEY": "57b200672de0b8f1ca4c755ac2f61d9dd88302f1", "AWS_ENDPOINT_URL":
    "http://127.0.0.1:34713", "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required", "AWS_S3_ENDPOINT": "127.0.0.1:34713", "AWS_HTTPS": "NO",
    "AWS_VIRTUAL_HOSTING": "FALSE", "CPL_VSIL_USE_TEMP_FILE_FOR_RANDOM_WRITE": "YES", "RUNRIG_RUN": "busy", "RUNRIG_NODE": "a", "RUNRIG_CARDS": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f",
    "RUNRIG_CPUS": "2", "RUNRIG_MEMORY_MIB": "2048", "RUNRIG_ATTEMPT": "6c893e032ce149ba93874446eadaeb50-1", "RUNRIG_OUTPUT": "/tmp/runrig-stored/home/work/busy/files/output", "CUDA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f",
    "NVIDIA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f"}, "directory": "/", "umask": 18, "account": null, "time_limit": null, "remove": null, "identify":
    null, "cgroup": null, "masked": ["runrig_run_busy.89671db4661942d696e48c163490110d07160f8fea04ac570044bd239d9c20f9", "57b200672de0b8f1ca4c755ac2f61d9dd88302f1"], "grace": 10, "log_limit": 1073741824}'
  mode: '600'
  mtime: 1798597575260466916
runs/6c893e032ce149ba93874446eadaeb50-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597575256606887
runs/6c893e032ce149ba93874446eadaeb50-1/log:
  content: 'began

    '
  mode: '600'
  mtime: 1798597575512606898
runs/6c893e032ce149ba93874446eadaeb50-1/state.json:
  content: '{"started_at": 1798597575.4952726}'
  mode: '600'
  mtime: 0
runs/b3cb708e00ba4988937c822f653a86ad-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597573044905524
runs/b3cb708e00ba4988937c822f653a86ad-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597573040606792
runs/b3cb708e00ba4988937c822f653a86ad-1/log:
  content: 'fitted

    '
  mode: '600'
  mtime: 1798597573308957761
runs/b3cb708e00ba4988937c822f653a86ad-1/state.json:
  content: '{"started_at": 1798597573.2926757, "ended_at": 1798597573.3115427, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/b6626f6581ec45ff9cdd25f078e5c933-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597574445778067
runs/b6626f6581ec45ff9cdd25f078e5c933-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597574440606852
runs/b6626f6581ec45ff9cdd25f078e5c933-1/log:
  content: 'start

    '
  mode: '600'
  mtime: 1798597574600606859
runs/b6626f6581ec45ff9cdd25f078e5c933-1/state.json:
  content: '{"started_at": 1798597574.592914, "ended_at": 1798597574.9243581, "exit_code": 143, "cause": "stop", "message": ""}'
  mode: '600'
  mtime: 0
runs/b6626f6581ec45ff9cdd25f078e5c933-1/stop:
  content: ''
  mode: '600'
  mtime: 1798597574756606866
secret.key:
  content: 'd57eebd254376422023e926563797622c380003c1902104b48d8401ae004eec6

    '
  mode: '600'
  mtime: 1798597567304081938
server.id:
  content: '05133e9e772cd28cd386e5a9b73c1ec2637ec5831d184fdf8494c59e703d228a

    '
  mode: '600'
  mtime: 1798597562444518200
slices/a.json:
  content: '{}'
  mode: '600'
  mtime: 1798597571940695240
token:
  content: '53a851ac84f37c8016050ec12d4a4b453f0e3c2cd5a0210b39f238cbf96696d4

    '
  mode: '600'
  mtime: 1798597561973982615
work/.disks/workspace-6a28ef3e9efe4c458c1587c40228f961/files/notes:
  content: 'start

    '
  mode: '644'
  mtime: 1798597574596606859
work/.slices: null
work/busy/files/output: null
