data/buckets/4a23e0750876a833/drafts: null
data/buckets/4a23e0750876a833/facts/3a98ed3129ed87fbbb64f4f6d1e6decc-18f5e774346b6dd4:
  content: '{"etag": "823446405f8ad75b9dba3c00f9e9bae3", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598112486239615
data/buckets/4a23e0750876a833/facts/91247c72b26c350ce127ba68d6e5c994-18f5e774c147688d:
  content: '{"etag": "bf3670b0f1e4762ba1c4a570b30dbbb4", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598114849527114
data/buckets/4a23e0750876a833/facts/ab1f07d75df8961d0dca805e8a05bc99-18f5e773f4275cd3:
  content: '{"etag": "9790f259f1a2b44b5c8450172674c7e4", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598111418389393
data/buckets/4a23e0750876a833/facts/d1ffc9f108b9ee54bb1021bc782f81a2-18f5e7748a941af8:
  content: '{"etag": "6bd8a4d9ecdba4fe51a253c8bbe9835e", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598113931716911
data/buckets/4a23e0750876a833/objects/code/commit-c79176ab88ce987675bb4dcaa09bf92309c0fa9d.fdd09c6d8320.zip:
  content: !!binary |
    UEsDBAoAAAAIAGUUnl3dISSIlQAAAL8AAAALAAkAcnVucmlnLnlhbWxVVAUAAd5tNGsljTsLwjAU
    hff+ijsIXYRC0SWCq7iolHaWNr3alCQ35IFKyX83TbfznQdnpsGxAsDbXuhVAJBmYIKbMvifQQYS
    e53RScET18dMNqQq8om2OY6njQ41nGHXdLfmenneu/bRtdUnL0wYpHATg0XRiJIBt2RcTJnqTXLX
    74WGGblPwlh8iS8DoTkpod9VjPvttPQ2YBmLP1BLAQIAAAoAAAAIAGUUnl3dISSIlQAAAL8AAAAL
    AAkAAAAAAAEAAAAAAAAAAABydW5yaWcueWFtbFVUBQAB3m00a1BLBQYAAAAAAQABAEIAAADHAAAA
    KABjNzkxNzZhYjg4Y2U5ODc2NzViYjRkY2FhMDliZjkyMzA5YzBmYTlk
  mode: '600'
  mtime: 1798598111407856851
? data/buckets/4a23e0750876a833/objects/code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.2f17b7b5cea6.zip
: content: !!binary |
    UEsDBBQAAAAAAAAAIQDASqptPgAAAD4AAAAGAAAAZml0LnNoZWNobyBmaXR0ZWQ7IGNwICIkUlVO
    UklHX01PREVMX0NST1BTL3ciICIkUlVOUklHX09VVFBVVC9jb3B5IgpQSwECFAMUAAAAAAAAACEA
    wEqqbT4AAAA+AAAABgAAAAAAAAAAAAAApIEAAAAAZml0LnNoUEsFBgAAAAABAAEANAAAAGIAAAAA
    AA==
  mode: '600'
  mtime: 1798598113931565816
data/buckets/4a23e0750876a833/objects/outputs/fit.ccf1a26043f8.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAAEAAAAY29weTQyClBLAQIUAxQAAAAAAAAAIQAxKYbR
    AwAAAAMAAAAEAAAAAAAAAAAAAACkgQAAAABjb3B5UEsFBgAAAAABAAEAMgAAACUAAAAAAA==
  mode: '600'
  mtime: 1798598114849286285
data/buckets/4a23e0750876a833/objects/outputs/train-266b25648ac4.df671b9a5a4c.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAABAAAAdzQyClBLAQIUAxQAAAAAAAAAIQAxKYbRAwAA
    AAMAAAABAAAAAAAAAAAAAACkgQAAAAB3UEsFBgAAAAABAAEALwAAACIAAAAAAA==
  mode: '600'
  mtime: 1798598112486059476
data/buckets/4a23e0750876a833/uploads: null
data/buckets/96a8ee35c964f197/drafts: null
data/buckets/96a8ee35c964f197/facts/e7554f3abb6368579e108b12ee4054e0-18f5e77397237e93:
  content: '{"etag": "f69f5b72bc79a92dc70c63c9aa142e36", "writer": null, "headers": {"content-type": "text/csv"}}'
  mode: '600'
  mtime: 1798598109847665110
data/buckets/96a8ee35c964f197/objects/plots/älg.csv:
  content: 'a,b

    '
  mode: '600'
  mtime: 1798598109847322259
data/buckets/96a8ee35c964f197/uploads: null
data/drafts: null
data/repositories/8742d419bb0cdd34b70d239c007168f1/HEAD:
  content: 'ref: refs/heads/main

    '
  mode: '600'
  mtime: 1798598110015610509
data/repositories/8742d419bb0cdd34b70d239c007168f1/config:
  content: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
  mode: '600'
  mtime: 1798598110015885359
data/repositories/8742d419bb0cdd34b70d239c007168f1/info/attributes:
  content: '* -export-ignore -export-subst

    '
  mode: '600'
  mtime: 1798598110002682958
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/c7/9176ab88ce987675bb4dcaa09bf92309c0fa9d:
  content: !!binary |
    eAGVjUEKwjAQRV3nFLMXZIbOpAmICF7BCyTppBWMKTGCx1d7A//mbd7jp1rKrQNZ2vWmCtkPA5Lw
    NI3IGFO0mRMzMkVBEZdVrUZiE159qQ2u+uza4Ng3nvUdynrXQ23zCWj0TrwjQtjjdyZtZz//r8xc
    lvCY1XwAtRwz8Q==
  mode: '400'
  mtime: 1798598110696629812
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/de/9401f699e66bfc25f8c8a2f08cca3feb4eb23f:
  content: !!binary |
    eAEdzEEKwjAQQFHXOUX2gmSqTTIg4soTeIHJdBoqhpR0EL290b95u6+ULQx+V9NDWC0HhOApxciC
    MfgwpnSamMhhmnE4OmQ3E05GP6tYrqUsarQ/XvAjS7N32bRz1r9XeVNZn3KoLV8sBIwjRgBn965n
    zG1pm5ov2rsoxQ==
  mode: '400'
  mtime: 1798598110696629812
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/f3/a0e47bd7c174687324c72ad36aa3f77dd331d4:
  content: !!binary |
    eAEljTsLwjAUhZ37K+4gdBFKiw5GcBUXldLO0qRXm5ImIQ9USv67abqd7zw4VCgK5bHcjIpakgE4
    03G5CAAlCWhvhwTup5GAwE4mtIKzyNUhkfGximxQ6xz700r7Cs6wrdtbfb08723zaJvikxbaU8Ht
    QGCeVI+CADNK2xCzqdPRXb5nRUdkLgpt8MW/BLhkauLyXYSwg3SaO+MxD9kf7uI9ig==
  mode: '400'
  mtime: 1798598110668629811
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/f9/330154dd7040bcb6f4c44041b50558fee6eb14:
  content: !!binary |
    eAErKUpNVTC2ZDA0MDAzMVEoKs0rykzXq0zMzWH4vOBJ9fWDJRnFKse1Lmct/l572fAKAI/jFB4=
  mode: '400'
  mtime: 1798598110692629812
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/info: null
data/repositories/8742d419bb0cdd34b70d239c007168f1/objects/pack: null
data/repositories/8742d419bb0cdd34b70d239c007168f1/refs/heads/main:
  content: 'c79176ab88ce987675bb4dcaa09bf92309c0fa9d

    '
  mode: '600'
  mtime: 1798598110779265782
data/repositories/8742d419bb0cdd34b70d239c007168f1/refs/tags/v1:
  content: 'de9401f699e66bfc25f8c8a2f08cca3feb4eb23f

    '
  mode: '600'
  mtime: 1798598110788629816
data/repositories/8742d419bb0cdd34b70d239c007168f1/turn:
  content: ''
  mode: '600'
  mtime: 1798598110583709093
runs/07463e0ae67b45c88d9fddb5aaecd3e5-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598117059376742
runs/07463e0ae67b45c88d9fddb5aaecd3e5-1/launch.json:
  content: '{"argv": ["sh", "-c", "echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"], "env": {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "2", "HOME": "/root", "USER": "root", "LOGNAME":
    "root", "PATH": "/usr/bin:/bin", "RUNRIG_BUCKET": "runrig-fields", "AWS_ACCESS_KEY_ID": "RR525163D8529FB8B553", "AWS_SECRET_ACCESS_KEY": "640c172825b2b03dafe36c44ddf80967f8450384", "AWS_ENDPOINT_URL":
    "http://127.0.0.1:33769", "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required", "AWS_S3_ENDPOINT": "127.0.0.1:33769", "AWS_HTTPS": "NO",
    "AWS_VIRTUAL_HOSTING": "FALSE", "CPL_VSIL_USE_TEMP_FILE_FOR_RANDOM_WRITE": "YES", "RUNRIG_RUN": "busy", "RUNRIG_NODE": "a", "RUNRIG_CARDS": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f",
    "RUNRIG_CPUS": "2", "RUNRIG_MEMORY_MIB": "2048", "RUNRIG_ATTEMPT": "07463e0ae67b45c88d9fddb5aaecd3e5-1", "RUNRIG_OUTPUT": "/tmp/runrig-stored/home/work/busy/files/output", "CUDA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f",
    "NVIDIA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f"}, "directory": "/", "umask": 18, "account": null, "time_limit": null, "remove": null, "identify":
    null, "cgroup": null, "masked": ["runrig_run_busy.0d4b04d2e8203e716e0aa93b8d1ca22bb7446ea936f1dd94b41bfd3f841c88d7", "640c172825b2b03dafe36c44ddf80967f8450384"], "grace": 10, "log_limit": 1073741824}'
  mode: '600'
  mtime: 1798598117059376742
runs/07463e0ae67b45c88d9fddb5aaecd3e5-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598117056630084
runs/07463e0ae67b45c88d9fddb5aaecd3e5-1/log:
  content: 'began

    '
  mode: '600'
  mtime: 1798598117212630091
runs/07463e0ae67b45c88d9fddb5aaecd3e5-1/state.json:
  content: '{"started_at": 1798598117.208225}'
  mode: '600'
  mtime: 0
runs/32917a2a643747a3b31ef931e309e717-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598115191974966
runs/32917a2a643747a3b31ef931e309e717-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598115188630004
runs/32917a2a643747a3b31ef931e309e717-1/log:
  content: 'oops

    '
  mode: '600'
  mtime: 1798598115340630011
runs/32917a2a643747a3b31ef931e309e717-1/state.json:
  content: '{"started_at": 1798598115.339808, "ended_at": 1798598115.346231, "exit_code": 3, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/51efcb13ae014d4fa2a800f6b534c9cb-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598112088594969
runs/51efcb13ae014d4fa2a800f6b534c9cb-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598112084629872
runs/51efcb13ae014d4fa2a800f6b534c9cb-1/log:
  content: 'trained

    '
  mode: '600'
  mtime: 1798598112344629883
runs/51efcb13ae014d4fa2a800f6b534c9cb-1/state.json:
  content: '{"started_at": 1798598112.338385, "ended_at": 1798598112.3476157, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/995123907c6b49d280fcb0245332a2cc-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598115985423302
runs/995123907c6b49d280fcb0245332a2cc-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598115980630038
runs/995123907c6b49d280fcb0245332a2cc-1/log:
  content: 'start

    '
  mode: '600'
  mtime: 1798598116252630050
runs/995123907c6b49d280fcb0245332a2cc-1/state.json:
  content: '{"started_at": 1798598116.2330618, "ended_at": 1798598116.710256, "exit_code": 143, "cause": "stop", "message": ""}'
  mode: '600'
  mtime: 0
runs/995123907c6b49d280fcb0245332a2cc-1/stop:
  content: ''
  mode: '600'
  mtime: 1798598116488630060
runs/aa9f527979794897bea66fc9a9fd4325-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598114469962631
runs/aa9f527979794897bea66fc9a9fd4325-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598114464629973
runs/aa9f527979794897bea66fc9a9fd4325-1/log:
  content: 'fitted

    '
  mode: '600'
  mtime: 1798598114710286417
runs/aa9f527979794897bea66fc9a9fd4325-1/state.json:
  content: '{"started_at": 1798598114.6841853, "ended_at": 1798598114.7154076, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
secret.key:
  content: 'e52641640194e1c17c366c5c9eb52abdc7df63fcecdc5227aee0ead966a20d4a

    '
  mode: '600'
  mtime: 1798598108319696073
server.id:
  content: '9edf424e81c75127f8c09a506dcc87525b0cd37d595020a4d2ce95df9490c935

    '
  mode: '600'
  mtime: 1798598103926382360
slices/a.json:
  content: '{}'
  mode: '600'
  mtime: 1798598112586524411
token:
  content: 'd1209623fa182633a67677a3aab3c6c0f70a01babdda00a5dd218034f3059278

    '
  mode: '600'
  mtime: 1798598103408629500
work/.disks/workspace-9b6fcfc14be94ce689691e307ffef89c/files/notes:
  content: 'start

    '
  mode: '644'
  mtime: 1798598116236630049
work/.slices: null
work/busy/files/output: null
