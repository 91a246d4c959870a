data/buckets/fa45d6c0e1026c19/drafts: null
data/buckets/fa45d6c0e1026c19/facts/e7554f3abb6368579e108b12ee4054e0-18f5e6fdde4d96db:
  content: '{"etag": "f69f5b72bc79a92dc70c63c9aa142e36", "writer": null, "headers": {"content-type": "text/csv"}}'
  mode: '600'
  mtime: 1798597604235393789
data/buckets/fa45d6c0e1026c19/objects/plots/älg.csv:
  content: 'a,b

    '
  mode: '600'
  mtime: 1798597604235122395
data/buckets/fa45d6c0e1026c19/uploads: null
data/buckets/fc04b4c5465194c7/drafts: null
data/buckets/fc04b4c5465194c7/facts/346abb066140828f358b90aa17d5d296-18f5e6fe97f7a66c:
  content: '{"etag": "bf3670b0f1e4762ba1c4a570b30dbbb4", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597607350369092
data/buckets/fc04b4c5465194c7/facts/8d71d091504708dcf666250d07022a31-18f5e6fe5009271e:
  content: '{"etag": "823446405f8ad75b9dba3c00f9e9bae3", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597606143573303
data/buckets/fc04b4c5465194c7/facts/a935759c43261335718189f3bbc54271-18f5e6fe7d09f5cd:
  content: '{"etag": "6bd8a4d9ecdba4fe51a253c8bbe9835e", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597606898609808
data/buckets/fc04b4c5465194c7/facts/fdb49f5a625e7ec6c7d7f055bf882bb3-18f5e6fe20e20436:
  content: '{"etag": "3608eb7850f7eae55ce269dcd916c5eb", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798597605352462456
data/buckets/fc04b4c5465194c7/objects/code/commit-475423c87489d18d3fe46273b291d853c0559c3a.2398f4c752dd.zip:
  content: !!binary |
    UEsDBAoAAAAIAFYTnl3dISSIlQAAAL8AAAALAAkAcnVucmlnLnlhbWxVVAUAAeRrNGsljTsLwjAU
    hff+ijsIXYRC0SWCq7iolHaWNr3alCQ35IFKyX83TbfznQdnpsGxAsDbXuhVAJBmYIKbMvifQQYS
    e53RScET18dMNqQq8om2OY6njQ41nGHXdLfmenneu/bRtdUnL0wYpHATg0XRiJIBt2RcTJnqTXLX
    74WGGblPwlh8iS8DoTkpod9VjPvttPQ2YBmLP1BLAQIAAAoAAAAIAFYTnl3dISSIlQAAAL8AAAAL
    AAkAAAAAAAEAAAAAAAAAAABydW5yaWcueWFtbFVUBQAB5Gs0a1BLBQYAAAAAAQABAEIAAADHAAAA
    KAA0NzU0MjNjODc0ODlkMThkM2ZlNDYyNzNiMjkxZDg1M2MwNTU5YzNh
  mode: '600'
  mtime: 1798597605352145974
? data/buckets/fc04b4c5465194c7/objects/code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.8ac3b58ef7e9.zip
: content: !!binary |
    UEsDBBQAAAAAAAAAIQDASqptPgAAAD4AAAAGAAAAZml0LnNoZWNobyBmaXR0ZWQ7IGNwICIkUlVO
    UklHX01PREVMX0NST1BTL3ciICIkUlVOUklHX09VVFBVVC9jb3B5IgpQSwECFAMUAAAAAAAAACEA
    wEqqbT4AAAA+AAAABgAAAAAAAAAAAAAApIEAAAAAZml0LnNoUEsFBgAAAAABAAEANAAAAGIAAAAA
    AA==
  mode: '600'
  mtime: 1798597606898267597
data/buckets/fc04b4c5465194c7/objects/outputs/fit.646400419b83.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAAEAAAAY29weTQyClBLAQIUAxQAAAAAAAAAIQAxKYbR
    AwAAAAMAAAAEAAAAAAAAAAAAAACkgQAAAABjb3B5UEsFBgAAAAABAAEAMgAAACUAAAAAAA==
  mode: '600'
  mtime: 1798597607350052460
data/buckets/fc04b4c5465194c7/objects/outputs/train-9b8cbaa699a8.19494dd841f5.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAABAAAAdzQyClBLAQIUAxQAAAAAAAAAIQAxKYbRAwAA
    AAMAAAABAAAAAAAAAAAAAACkgQAAAAB3UEsFBgAAAAABAAEALwAAACIAAAAAAA==
  mode: '600'
  mtime: 1798597606143239966
data/buckets/fc04b4c5465194c7/uploads: null
data/drafts: null
data/repositories/115debe63f7a6450a2d7654276a22bf1/HEAD:
  content: 'ref: refs/heads/main

    '
  mode: '600'
  mtime: 1798597604417682644
data/repositories/115debe63f7a6450a2d7654276a22bf1/config:
  content: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
  mode: '600'
  mtime: 1798597604418024134
data/repositories/115debe63f7a6450a2d7654276a22bf1/info/attributes:
  content: '* -export-ignore -export-subst

    '
  mode: '600'
  mtime: 1798597604409496717
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/47/5423c87489d18d3fe46273b291d853c0559c3a:
  content: !!binary |
    eAGVjUEKwjAQRV3nFLMXZIbOJA2ICF7BCyTppBWMKTGCx1d7A//mbd7jp1rKrQNZ2vWmCtkPA5Lw
    NDlkjCnazIkZmaKgyJhVrUZiE159qQ2u+uza4Ng3nvUdynrXQ23zCcj5UbyzyLDH70zazn7+X5m5
    LOExq/kAt4kz/w==
  mode: '400'
  mtime: 1798597604888608156
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/ba/2f9d0ec8385d0b7219cbbf2d689e3353adfa3d:
  content: !!binary |
    eAEdzEsKwjAUQFHHWcWbC5L/B4p05ArcQJo8Q8WQkj6k7t7onZzZpVhASHtqyxMTgXZGS5W80z5k
    4bN6oLbSqUUGkb1RiRsTkoqMPhtCarWuxGg83uJHwQ533Gkw0d8Zj1i3F15aL1cQLngTnOUaznzE
    2G3tO7EvVyEneg==
  mode: '400'
  mtime: 1798597604892608156
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/f3/a0e47bd7c174687324c72ad36aa3f77dd331d4:
  content: !!binary |
    eAEljTsLwjAUhZ37K+4gdBFKiw5GcBUXldLO0qRXm5ImIQ9USv67abqd7zw4VCgK5bHcjIpakgE4
    03G5CAAlCWhvhwTup5GAwE4mtIKzyNUhkfGximxQ6xz700r7Cs6wrdtbfb08723zaJvikxbaU8Ht
    QGCeVI+CADNK2xCzqdPRXb5nRUdkLgpt8MW/BLhkauLyXYSwg3SaO+MxD9kf7uI9ig==
  mode: '400'
  mtime: 1798597604876608155
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/f9/330154dd7040bcb6f4c44041b50558fee6eb14:
  content: !!binary |
    eAErKUpNVTC2ZDA0MDAzMVEoKs0rykzXq0zMzWH4vOBJ9fWDJRnFKse1Lmct/l572fAKAI/jFB4=
  mode: '400'
  mtime: 1798597604884922026
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/info: null
data/repositories/115debe63f7a6450a2d7654276a22bf1/objects/pack: null
data/repositories/115debe63f7a6450a2d7654276a22bf1/refs/heads/main:
  content: '475423c87489d18d3fe46273b291d853c0559c3a

    '
  mode: '600'
  mtime: 1798597604936608158
data/repositories/115debe63f7a6450a2d7654276a22bf1/refs/tags/v1:
  content: 'ba2f9d0ec8385d0b7219cbbf2d689e3353adfa3d

    '
  mode: '600'
  mtime: 1798597604948608159
data/repositories/115debe63f7a6450a2d7654276a22bf1/turn:
  content: ''
  mode: '600'
  mtime: 1798597604804608152
runs/006413f9724c4b76ab4d60bbb2b89cb7-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798597605790003865
runs/006413f9724c4b76ab4d60bbb2b89cb7-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597605790003865
runs/006413f9724c4b76ab4d60bbb2b89cb7-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597605784111552
runs/006413f9724c4b76ab4d60bbb2b89cb7-1/log:
  content: 'trained

    '
  mode: '600'
  mtime: 1798597605960608202
runs/006413f9724c4b76ab4d60bbb2b89cb7-1/state.json:
  content: '{"started_at": 1798597605.9489095, "ended_at": 1798597605.9670126, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/0f9a9c5694da497088520ea6d006a264-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798597609115388845
runs/0f9a9c5694da497088520ea6d006a264-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597609115388845
runs/0f9a9c5694da497088520ea6d006a264-1/launch.json:
  content: '{"argv": ["sh", "-c", "echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"], "env": {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "2", "HOME": "/root", "USER": "root", "LOGNAME":
    "root", "PATH": "/usr/bin:/bin", "RUNRIG_BUCKET": "runrig-fields", "AWS_ACCESS_KEY_ID": "RR05C53CD9838D6F98B6", "AWS_SECRET_ACCESS_KEY": "89d5d9a0642f2f2a92e6e3fefbc526cc1a9c7740", "AWS_ENDPOINT_URL":
    "http://127.0.0.1:33119", "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required", "AWS_S3_ENDPOINT": "127.0.0.1:33119", "AWS_HTTPS": "NO",
    "AWS_VIRTUAL_HOSTING": "FALSE", "CPL_VSIL_USE_TEMP_FILE_FOR_RANDOM_WRITE": "YES", "RUNRIG_RUN": "busy", "RUNRIG_ATTEMPT": "1", "RUNRIG_NODES": "1", "RUNRIG_RANK": "0", "RUNRIG_NODE": "a", "RUNRIG_CARDS":
    "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f", "RUNRIG_CPUS": "2", "RUNRIG_MEMORY_MIB": "2048", "RUNRIG_MARKER": "0f9a9c5694da497088520ea6d006a264-1", "RUNRIG_OUTPUT":
    "/tmp/runrig-stored/home/work/busy/files/output", "CUDA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f", "NVIDIA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f"},
    "directory": "/", "umask": 18, "account": null, "time_limit": null, "remove": null, "identify": null, "cgroup": null, "masked": ["runrig_run_busy.10d63f5fc7604c6afebc37d32403ca5ddf400329a00b2c5227fc29e4188d96ed",
    "89d5d9a0642f2f2a92e6e3fefbc526cc1a9c7740"], "grace": 10, "log_limit": 1073741824, "log_with": "0f9a9c5694da497088520ea6d006a264-1", "label": ""}'
  mode: '600'
  mtime: 1798597609106395909
runs/0f9a9c5694da497088520ea6d006a264-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597609106150123
runs/0f9a9c5694da497088520ea6d006a264-1/log:
  content: 'began

    '
  mode: '600'
  mtime: 1798597609332608346
runs/0f9a9c5694da497088520ea6d006a264-1/state.json:
  content: '{"started_at": 1798597609.322984}'
  mode: '600'
  mtime: 0
runs/25404bf5efe44cabaff3c173224b14a6-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798597608306304591
runs/25404bf5efe44cabaff3c173224b14a6-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597608306304591
runs/25404bf5efe44cabaff3c173224b14a6-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597608303721069
runs/25404bf5efe44cabaff3c173224b14a6-1/log:
  content: 'start

    '
  mode: '600'
  mtime: 1798597608504608311
runs/25404bf5efe44cabaff3c173224b14a6-1/state.json:
  content: '{"started_at": 1798597608.4946845, "ended_at": 1798597608.8297467, "exit_code": 143, "cause": "stop", "message": ""}'
  mode: '600'
  mtime: 0
runs/25404bf5efe44cabaff3c173224b14a6-1/stop:
  content: ''
  mode: '600'
  mtime: 1798597608632608316
runs/6bb72a39ddf94ae48f64c406719d1a61-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798597607555926690
runs/6bb72a39ddf94ae48f64c406719d1a61-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597607555926690
runs/6bb72a39ddf94ae48f64c406719d1a61-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597607544064687
runs/6bb72a39ddf94ae48f64c406719d1a61-1/log:
  content: 'oops

    '
  mode: '600'
  mtime: 1798597607736608278
runs/6bb72a39ddf94ae48f64c406719d1a61-1/state.json:
  content: '{"started_at": 1798597607.7190783, "ended_at": 1798597607.7402637, "exit_code": 3, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/fb16ec9343594fa3a399787fdcbdc0ab-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798597607097017387
runs/fb16ec9343594fa3a399787fdcbdc0ab-1/errors:
  content: ''
  mode: '600'
  mtime: 1798597607097017387
runs/fb16ec9343594fa3a399787fdcbdc0ab-1/lock:
  content: ''
  mode: '600'
  mtime: 1798597607086094814
runs/fb16ec9343594fa3a399787fdcbdc0ab-1/log:
  content: 'fitted

    '
  mode: '600'
  mtime: 1798597607268608258
runs/fb16ec9343594fa3a399787fdcbdc0ab-1/state.json:
  content: '{"started_at": 1798597607.2561963, "ended_at": 1798597607.2725394, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
secret.key:
  content: '5f2972948da28314b1f925d3d892383a15c5ab9e2468b824ac374b5d5567b271

    '
  mode: '600'
  mtime: 1798597597892839548
server.id:
  content: '820896829914e486c3f3e4a6d6c41a8978cb10cd15dacb41ebeda7fbc4b0c768

    '
  mode: '600'
  mtime: 1798597597864164351
slices/a.json:
  content: '{}'
  mode: '600'
  mtime: 1798597606292276217
token:
  content: '28fa5001ae7b21d8b18c4e0426913300243dd3412e0aeb26d4f328e2a5168fd9

    '
  mode: '600'
  mtime: 1798597597079655511
work/.disks/workspace-8bb9ea33bda64e5897af01ced1b20df1/files/notes:
  content: 'start

    '
  mode: '644'
  mtime: 1798597608488608310
work/.slices: null
work/busy/files/output: null
