data/buckets/18d6220a90a03602/drafts: null
data/buckets/18d6220a90a03602/facts/1e5b642b048222b0bd73c75d8bc378ca-18f5e77d9ba754c8:
  content: '{"etag": "823446405f8ad75b9dba3c00f9e9bae3", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598152872921470
data/buckets/18d6220a90a03602/facts/471f6c56f1b87f7ac2259cbe9e8457b0-18f5e77dd17a9c62:
  content: '{"etag": "6bd8a4d9ecdba4fe51a253c8bbe9835e", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598153775968357
data/buckets/18d6220a90a03602/facts/65aeb56a9b0b664a0d1dc747758a1b52-18f5e77dfaf514b2:
  content: '{"etag": "bf3670b0f1e4762ba1c4a570b30dbbb4", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598154471904580
data/buckets/18d6220a90a03602/facts/671a216efdbe4f05b61817a674015865-18f5e77d6399dc73:
  content: '{"etag": "7881ad881e830e1d2a948be8a4255133", "writer": null, "headers": {}}'
  mode: '600'
  mtime: 1798598151932644936
data/buckets/18d6220a90a03602/objects/code/commit-38231011e0d57f1d5c5eb1e7817d7c673a31ee1f.6a02b77a1fa6.zip:
  content: !!binary |
    UEsDBAoAAAAIAHkUnl3dISSIlQAAAL8AAAALAAkAcnVucmlnLnlhbWxVVAUAAQZuNGsljTsLwjAU
    hff+ijsIXYRC0SWCq7iolHaWNr3alCQ35IFKyX83TbfznQdnpsGxAsDbXuhVAJBmYIKbMvifQQYS
    e53RScET18dMNqQq8om2OY6njQ41nGHXdLfmenneu/bRtdUnL0wYpHATg0XRiJIBt2RcTJnqTXLX
    74WGGblPwlh8iS8DoTkpod9VjPvttPQ2YBmLP1BLAQIAAAoAAAAIAHkUnl3dISSIlQAAAL8AAAAL
    AAkAAAAAAAEAAAAAAAAAAABydW5yaWcueWFtbFVUBQABBm40a1BLBQYAAAAAAQABAEIAAADHAAAA
    KAAzODIzMTAxMWUwZDU3ZjFkNWM1ZWIxZTc4MTdkN2M2NzNhMzFlZTFm
  mode: '600'
  mtime: 1798598151932337267
? data/buckets/18d6220a90a03602/objects/code/sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613.b307fb85673e.zip
: content: !!binary |
    UEsDBBQAAAAAAAAAIQDASqptPgAAAD4AAAAGAAAAZml0LnNoZWNobyBmaXR0ZWQ7IGNwICIkUlVO
    UklHX01PREVMX0NST1BTL3ciICIkUlVOUklHX09VVFBVVC9jb3B5IgpQSwECFAMUAAAAAAAAACEA
    wEqqbT4AAAA+AAAABgAAAAAAAAAAAAAApIEAAAAAZml0LnNoUEsFBgAAAAABAAEANAAAAGIAAAAA
    AA==
  mode: '600'
  mtime: 1798598153775783010
data/buckets/18d6220a90a03602/objects/outputs/fit.b59ebc5212da.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAAEAAAAY29weTQyClBLAQIUAxQAAAAAAAAAIQAxKYbR
    AwAAAAMAAAAEAAAAAAAAAAAAAACkgQAAAABjb3B5UEsFBgAAAAABAAEAMgAAACUAAAAAAA==
  mode: '600'
  mtime: 1798598154471675058
data/buckets/18d6220a90a03602/objects/outputs/train-994c7e71d3b0.98099bc89ee1.zip:
  content: !!binary |
    UEsDBBQAAAAAAAAAIQAxKYbRAwAAAAMAAAABAAAAdzQyClBLAQIUAxQAAAAAAAAAIQAxKYbRAwAA
    AAMAAAABAAAAAAAAAAAAAACkgQAAAAB3UEsFBgAAAAABAAEALwAAACIAAAAAAA==
  mode: '600'
  mtime: 1798598152872744136
data/buckets/18d6220a90a03602/uploads: null
data/buckets/28b6ed0656f9f4e4/drafts: null
data/buckets/28b6ed0656f9f4e4/facts/e7554f3abb6368579e108b12ee4054e0-18f5e77d00dd7308:
  content: '{"etag": "f69f5b72bc79a92dc70c63c9aa142e36", "writer": null, "headers": {"content-type": "text/csv"}}'
  mode: '600'
  mtime: 1798598150276063924
data/buckets/28b6ed0656f9f4e4/objects/plots/älg.csv:
  content: 'a,b

    '
  mode: '600'
  mtime: 1798598150275822344
data/buckets/28b6ed0656f9f4e4/uploads: null
data/drafts: null
data/repositories/e803c84b3266819ace83fac2970b8fd3/HEAD:
  content: 'ref: refs/heads/main

    '
  mode: '600'
  mtime: 1798598150461977559
data/repositories/e803c84b3266819ace83fac2970b8fd3/config:
  content: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
  mode: '600'
  mtime: 1798598150462282433
data/repositories/e803c84b3266819ace83fac2970b8fd3/info/attributes:
  content: '* -export-ignore -export-subst

    '
  mode: '600'
  mtime: 1798598150457082812
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/38/231011e0d57f1d5c5eb1e7817d7c673a31ee1f:
  content: !!binary |
    eAGVjUEKwjAQRV3nFLMXZIbOpAmICF7BCyTppBWMKTGCx1d7A//mbd7jp1rKrQNZ2vWmCtkPA5Lw
    NI3IGFO0mRMzMkVBEZdVrUZiE159qQ2u+uza4Ng3nvUdynrXQ23zCWj0TrwjQdjjdyZtZz//r8xc
    lvCY1XwAtoAz+Q==
  mode: '400'
  mtime: 1798598151096631542
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/56/bb1c9dc1f876f6e5d9ee0e6a20bc9253918b95:
  content: !!binary |
    eAEdzEEKwjAQRmHXOcXsBcnfkCYFEVeewAukyTRUDCnpIHp7o2/z7Z6ETBjGQ50fHIWMHww0wDpZ
    tyDZaHkGOw+XXBydCQbMWJR8NqZYS1lFSX+88CNzozvv0jnL3yu/Q9mefKotXwhu8nbysJqOuqfU
    bW27qC+RnSgb
  mode: '400'
  mtime: 1798598151100631542
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/f3/a0e47bd7c174687324c72ad36aa3f77dd331d4:
  content: !!binary |
    eAEljTsLwjAUhZ37K+4gdBFKiw5GcBUXldLO0qRXm5ImIQ9USv67abqd7zw4VCgK5bHcjIpakgE4
    03G5CAAlCWhvhwTup5GAwE4mtIKzyNUhkfGximxQ6xz700r7Cs6wrdtbfb08723zaJvikxbaU8Ht
    QGCeVI+CADNK2xCzqdPRXb5nRUdkLgpt8MW/BLhkauLyXYSwg3SaO+MxD9kf7uI9ig==
  mode: '400'
  mtime: 1798598151020631539
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/f9/330154dd7040bcb6f4c44041b50558fee6eb14:
  content: !!binary |
    eAErKUpNVTC2ZDA0MDAzMVEoKs0rykzXq0zMzWH4vOBJ9fWDJRnFKse1Lmct/l572fAKAI/jFB4=
  mode: '400'
  mtime: 1798598151092631542
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/info: null
data/repositories/e803c84b3266819ace83fac2970b8fd3/objects/pack: null
data/repositories/e803c84b3266819ace83fac2970b8fd3/refs/heads/main:
  content: '38231011e0d57f1d5c5eb1e7817d7c673a31ee1f

    '
  mode: '600'
  mtime: 1798598151180631545
data/repositories/e803c84b3266819ace83fac2970b8fd3/refs/tags/v1:
  content: '56bb1c9dc1f876f6e5d9ee0e6a20bc9253918b95

    '
  mode: '600'
  mtime: 1798598151208631547
data/repositories/e803c84b3266819ace83fac2970b8fd3/turn:
  content: ''
  mode: '600'
  mtime: 1798598150940631535
runs/0226778f299d41fc927c872ecad07183-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798598155895766404
runs/0226778f299d41fc927c872ecad07183-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598155895766404
runs/0226778f299d41fc927c872ecad07183-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598155837612502
runs/0226778f299d41fc927c872ecad07183-1/log:
  content: 'start

    '
  mode: '600'
  mtime: 1798598156076631755
runs/0226778f299d41fc927c872ecad07183-1/state.json:
  content: '{"started_at": 1798598156.062186, "ended_at": 1798598156.672259, "exit_code": 143, "cause": "stop", "message": ""}'
  mode: '600'
  mtime: 0
runs/0226778f299d41fc927c872ecad07183-1/stop:
  content: ''
  mode: '600'
  mtime: 1798598156388631768
runs/07e1cfa357374d08b56e002dfa082cba-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798598152619977643
runs/07e1cfa357374d08b56e002dfa082cba-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598152619977643
runs/07e1cfa357374d08b56e002dfa082cba-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598152612070846
runs/07e1cfa357374d08b56e002dfa082cba-1/log:
  content: 'trained

    '
  mode: '600'
  mtime: 1798598152792631615
runs/07e1cfa357374d08b56e002dfa082cba-1/state.json:
  content: '{"started_at": 1798598152.78553, "ended_at": 1798598152.7980363, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/7b486daf59084f738fc1cc81cf8707f1-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798598154181379089
runs/7b486daf59084f738fc1cc81cf8707f1-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598154181379089
runs/7b486daf59084f738fc1cc81cf8707f1-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598154156794781
runs/7b486daf59084f738fc1cc81cf8707f1-1/log:
  content: 'fitted

    '
  mode: '600'
  mtime: 1798598154387293539
runs/7b486daf59084f738fc1cc81cf8707f1-1/state.json:
  content: '{"started_at": 1798598154.3713403, "ended_at": 1798598154.3930693, "exit_code": 0, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/a71d211777d341089a29ca9cea9fd71d-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798598154883862833
runs/a71d211777d341089a29ca9cea9fd71d-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598154883862833
runs/a71d211777d341089a29ca9cea9fd71d-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598154877900765
runs/a71d211777d341089a29ca9cea9fd71d-1/log:
  content: 'oops

    '
  mode: '600'
  mtime: 1798598155048631711
runs/a71d211777d341089a29ca9cea9fd71d-1/state.json:
  content: '{"started_at": 1798598155.0373573, "ended_at": 1798598155.0539973, "exit_code": 3, "cause": null, "message": ""}'
  mode: '600'
  mtime: 0
runs/e27fc8681ff543528652e286884c7fc2-1/boot:
  content: an earlier boot
  mode: '600'
  mtime: 1798598157160631802
runs/e27fc8681ff543528652e286884c7fc2-1/errors:
  content: ''
  mode: '600'
  mtime: 1798598157160631802
runs/e27fc8681ff543528652e286884c7fc2-1/launch.json:
  content: '{"argv": ["sh", "-c", "echo began; while [ -e /tmp/runrig-stored/hold ]; do sleep 1; done"], "env": {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "2", "HOME": "/root", "USER": "root", "LOGNAME":
    "root", "PATH": "/usr/bin:/bin", "RUNRIG_BUCKET": "runrig-fields", "AWS_ACCESS_KEY_ID": "RR551A61831029139750", "AWS_SECRET_ACCESS_KEY": "589094d78c278587708938ca69a9a545c46b24e6", "AWS_ENDPOINT_URL":
    "http://127.0.0.1:40419", "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required", "AWS_S3_ENDPOINT": "127.0.0.1:40419", "AWS_HTTPS": "NO",
    "AWS_VIRTUAL_HOSTING": "FALSE", "CPL_VSIL_USE_TEMP_FILE_FOR_RANDOM_WRITE": "YES", "RUNRIG_RUN": "busy", "RUNRIG_ATTEMPT": "1", "RUNRIG_NODES": "1", "RUNRIG_RANK": "0", "RUNRIG_NODE": "a", "RUNRIG_CARDS":
    "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f", "RUNRIG_CPUS": "2", "RUNRIG_MEMORY_MIB": "2048", "RUNRIG_MARKER": "e27fc8681ff543528652e286884c7fc2-1", "RUNRIG_OUTPUT":
    "/tmp/runrig-stored/home/work/busy/files/output", "CUDA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f", "NVIDIA_VISIBLE_DEVICES": "GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305,GPU-fab1dabe-e1be-56a8-933d-4bf5f28fad7f"},
    "directory": "/", "umask": 18, "account": null, "time_limit": null, "remove": null, "identify": null, "cgroup": null, "masked": ["runrig_run_busy.d48133670c2c68d09a7415f87ade9c086158f2d551333e2adec12137344de266",
    "589094d78c278587708938ca69a9a545c46b24e6"], "grace": 10, "log_limit": 1073741824, "log_with": "e27fc8681ff543528652e286884c7fc2-1", "label": ""}'
  mode: '600'
  mtime: 1798598157135428016
runs/e27fc8681ff543528652e286884c7fc2-1/lock:
  content: ''
  mode: '600'
  mtime: 1798598157131794049
runs/e27fc8681ff543528652e286884c7fc2-1/log:
  content: 'began

    '
  mode: '600'
  mtime: 1798598157380631811
runs/e27fc8681ff543528652e286884c7fc2-1/state.json:
  content: '{"started_at": 1798598157.3749602}'
  mode: '600'
  mtime: 0
secret.key:
  content: 'eab8df4f46857903fdbb25b8938bb830faeaf5901d900dd805d8a7b75ed90509

    '
  mode: '600'
  mtime: 1798598143175952295
server.id:
  content: '86c28a3db514c5a74b634a19ad7d08dcc645210e246eb6abb2b53ecd0275bacf

    '
  mode: '600'
  mtime: 1798598143134523617
slices/a.json:
  content: '{}'
  mode: '600'
  mtime: 1798598152952461432
token:
  content: '4e28842160574c41daabb7041f011d90997b3e8bfd5b25f010bd624b81c9f33a

    '
  mode: '600'
  mtime: 1798598142533946107
work/.disks/workspace-c5cc3ce9245a40d9a7dc6d0eb96c2114/files/notes:
  content: 'start

    '
  mode: '644'
  mtime: 1798598156062404744
work/.slices: null
work/busy/files/output: null
