answers:
  /buckets/runrig-fields/objects:
    items:
    - key: plots/
      modified: null
      size: null
    next: null
  /instance-types/lean:
    arch: amd64
    asOf: null
    cluster: local
    derived: false
    displayName: Älg
    flavor: NVIDIA-L40S
    name: lean
    os: linux
    profiles: {}
    simulated: true
    state: Active
    unit:
      cpu: 1
      memory: 1Gi
      storage: 100Gi
  /instances/desk:
    ask:
      amount: 1
      compute: null
      mode: cpu
      profile: null
    cluster: local
    cpu: 1.0
    createdAt: '2026-12-30T02:35:15.815140Z'
    grants: []
    image: null
    memory: 2Gi
    name: desk
    node: null
    phase: Stopped
    ports: []
    project: fields
    reason: stopped by ann
    run: desk-wjtnz
    shared: false
    simulated: false
    startedAt: null
    stopsAt: null
    storage: 15Gi
    template: shell
    type: cpu-only-linux-amd64
    user: ann
    volumes: []
    warnings: []
  /pipelines:
    items:
    - cause: main
      commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      createdAt: '2026-12-30T02:35:11.020971Z'
      endedAt: '2026-12-30T02:35:13.255317Z'
      event: {}
      kind: push
      name: maps-266b25648ac4
      phase: Succeeded
      project: fields
      repository: maps
      steps:
      - builds: false
        image: null
        job: train
        name: train
        needs: []
        parameters: {}
        reason: made crops@1
        runs:
        - train-266b25648ac4
        state: Succeeded
        tag: null
      subject: Change
      user: ann
  /projects:
    items:
    - clusters:
      - local
      createdAt: '2026-12-30T02:35:03.682160Z'
      displayName: null
      name: default
      private: true
      role: null
      trusted: false
    - clusters:
      - local
      createdAt: '2026-12-30T02:35:06.700371Z'
      displayName: null
      name: fields
      private: false
      role: null
      trusted: true
  /projects/fields/members:
    items:
    - displayName: null
      role: owner
      user: ann
  /projects/fields/models:
    items:
    - aliases:
      - production
      bytes: 3
      commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      createdAt: '2026-12-30T02:35:13.143888Z'
      model: crops
      note: null
      path: ''
      project: fields
      run: train-266b25648ac4
      user: ann
      version: 1
  /projects/fields/repositories/maps/pushes:
    items:
    - at: '2026-12-30T02:35:10.828839Z'
      before: null
      commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      id: b437767cb207fc642ad9340e
      initial: false
      lines:
      - runrig.yaml is sound, and has no job for this push.
      ref: refs/tags/v1
      user: ann
    - at: '2026-12-30T02:35:10.828839Z'
      before: null
      commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      id: 88f36639cd6774e227c32944
      initial: false
      lines:
      - 'Pipeline maps-266b25648ac4: follow it with `runrig pipelines wait maps-266b25648ac4`.'
      - '  train: run train-266b25648ac4'
      ref: refs/heads/main
      user: ann
  /projects/fields/secrets:
    items:
    - changedAt: '2026-12-30T02:35:08.318743Z'
      name: PHRASE
      project: fields
      user: ann
  /projects/fields/templates:
    items:
    - command: null
      description: null
      env:
        A: b
      image: null
      name: plain
      ports: []
      project: fields
      vendor: null
      volumes: []
  /projects/fields/volumes:
    items:
    - cluster: local
      createdAt: '2026-12-30T02:35:15.642768Z'
      name: common
      offer: null
      project: fields
      size: 1Gi
      usedBy: []
      user: ann
  /repositories:
    items:
    - addedBy: ann
      createdAt: '2026-12-30T02:35:10.002296Z'
      defaultBranch: main
      fetchedAt: null
      name: maps
      problem: null
      project: fields
      pushedAt: '2026-12-30T02:35:10.828839Z'
      source: null
      webhookUrl: null
  /runs/broken:
    ask:
      amount: 1
      compute: null
      mode: cpu
      profile: null
    cluster: local
    command:
    - sh
    - -c
    - echo oops; exit 3
    commit: null
    cpu: 1.0
    createdAt: '2026-12-30T02:35:15.111657Z'
    devices: []
    directory: /
    endedAt: '2026-12-30T02:35:15.346231Z'
    enforcement: null
    env: null
    exitCode: 3
    flavor: CPU-only
    grants: []
    image: null
    imageDigest: null
    instance: null
    meanUse: null
    memory: 2Gi
    name: broken
    node: a
    peakMemoryMiB: null
    phase: Failed
    project: fields
    provenance:
      code: null
      commit: null
      inputs: []
      job: null
      parameters: {}
      pipeline: null
      repository: null
      rerunOf: null
      secrets: []
      writer: null
    reason: exited with status 3
    simulated: true
    startedAt: '2026-12-30T02:35:15.339808Z'
    suggestedSlice: null
    time: null
    type: cpu-only-linux-amd64
    user: ann
  /runs/fit:
    ask:
      amount: 1
      compute: null
      mode: exclusive
      profile: null
    cluster: local
    command:
    - sh
    - fit.sh
    commit: null
    cpu: 1.0
    createdAt: '2026-12-30T02:35:14.065345Z'
    devices:
    - GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305
    directory: null
    endedAt: '2026-12-30T02:35:14.715408Z'
    enforcement: null
    env: null
    exitCode: 0
    flavor: NVIDIA-L40S
    grants:
    - amount: 1
      card: GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305
      index: 0
      memoryMiB: 46068
      partition: null
      share: null
      start: null
    image: null
    imageDigest: null
    instance: null
    meanUse: 0.0
    memory: 1Gi
    name: fit
    node: a
    peakMemoryMiB: 0
    phase: Succeeded
    project: fields
    provenance:
      code: sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613
      commit: null
      inputs:
      - folder: models/crops
        model: crops
        path: ''
        run: train-266b25648ac4
        version: 1
      job: null
      parameters: {}
      pipeline: null
      repository: null
      rerunOf: null
      secrets: []
      writer: null
    reason: null
    simulated: true
    startedAt: '2026-12-30T02:35:14.684185Z'
    suggestedSlice: null
    time: null
    type: lean
    user: ann
  /runs/fit/events:
    items:
    - at: '2026-12-30T02:35:14.065345Z'
      kind: submitted
      phase: Queued
    - at: '2026-12-30T02:35:14.114754Z'
      kind: placed
      phase: Starting
    - at: '2026-12-30T02:35:14.158473Z'
      kind: note
      phase: Starting
    - at: '2026-12-30T02:35:14.684185Z'
      kind: started
      phase: Running
    - at: '2026-12-30T02:35:14.715408Z'
      kind: ended
      phase: Succeeded
  /runs/fit/outputs:
    items:
    - bytes: 3
      path: copy
  /triggers:
    items:
    - commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      firedAt: null
      job: train
      kind: push
      nextAt: null
      note: null
      paused: false
      pinned: false
      project: fields
      repository: maps
      rule: any branch
      waiting: 0
    - commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
      firedAt: null
      job: map
      kind: object
      nextAt: null
      note: null
      paused: false
      pinned: false
      project: fields
      repository: maps
      rule: incoming/*
      waiting: 0
  /users:
    items:
    - account: null
      administrator: false
      createdAt: '2026-12-30T02:35:06.588325Z'
      disabled: false
      displayName: null
      email: ann@example.org
      emailNotices: all
      hasPassword: true
      name: ann
      singleSignOn: false
  /users/ann/ssh-keys:
    items:
    - createdAt: '2026-12-30T02:35:08.062458Z'
      fingerprint: SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA
      id: 66402c9468c5
      key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
      name: laptop
      type: ED25519
      user: ann
audit:
- action: user.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:06.588580Z'
  cluster: null
  details:
    email: ann@example.org
    projects: []
  id: 1
  project: null
  refusal: null
  target: ann
  user: root
- action: project.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:06.721684Z'
  cluster: null
  details:
    clusters:
    - local
    owner: ann
    trusted: true
  id: 2
  project: fields
  refusal: null
  target: fields
  user: root
- action: type.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:06.827277Z'
  cluster: local
  details:
    displayName: Älg
    flavor: l40s
    unit:
      cpu: 1
      memory: 1Gi
      storage: 100Gi
  id: 3
  project: null
  refusal: null
  target: lean
  user: root
- action: token.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:06.987039Z'
  cluster: null
  details:
    expires: '2027-03-30'
    name: token
    of: ann
  id: 4
  project: null
  refusal: null
  target: 75c0923742f4
  user: root
- action: ssh-key.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:08.062608Z'
  cluster: null
  details:
    name: laptop
    of: ann
  id: 5
  project: null
  refusal: null
  target: SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA
  user: ann
- action: secret.set
  address: 127.0.0.1
  at: '2026-12-30T02:35:08.342475Z'
  cluster: null
  details: {}
  id: 6
  project: fields
  refusal: null
  target: PHRASE
  user: ann
- action: registry.login
  address: 127.0.0.1
  at: '2026-12-30T02:35:08.522222Z'
  cluster: null
  details: {}
  id: 7
  project: fields
  refusal: null
  target: registry.example.org
  user: ann
- action: template.set
  address: 127.0.0.1
  at: '2026-12-30T02:35:08.650753Z'
  cluster: null
  details: {}
  id: 8
  project: fields
  refusal: null
  target: plain
  user: ann
- action: key.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:08.870224Z'
  cluster: null
  details:
    writes: true
  id: 9
  project: fields
  refusal: null
  target: runrig-fields
  user: ann
- action: repository.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:10.037008Z'
  cluster: null
  details: {}
  id: 10
  project: fields
  refusal: null
  target: maps
  user: ann
- action: repository.push
  address: 127.0.0.1
  at: '2026-12-30T02:35:10.837781Z'
  cluster: null
  details:
    count: 2
    refs:
    - refs/heads/main
    - refs/tags/v1
  id: 11
  project: fields
  refusal: null
  target: maps
  user: ann
- action: run.add
  address: null
  at: '2026-12-30T02:35:11.573606Z'
  cluster: local
  details: {}
  id: 12
  project: fields
  refusal: null
  target: train-266b25648ac4
  user: ann
- action: model.add
  address: null
  at: '2026-12-30T02:35:13.157481Z'
  cluster: null
  details:
    run: train-266b25648ac4
  id: 13
  project: fields
  refusal: null
  target: crops@1
  user: ann
- action: model.promote
  address: 127.0.0.1
  at: '2026-12-30T02:35:13.521758Z'
  cluster: null
  details:
    alias: production
  id: 14
  project: fields
  refusal: null
  target: crops@1
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:14.090616Z'
  cluster: local
  details: {}
  id: 15
  project: fields
  refusal: null
  target: fit
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:15.117806Z'
  cluster: local
  details: {}
  id: 16
  project: fields
  refusal: null
  target: broken
  user: ann
- action: volume.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:15.649937Z'
  cluster: local
  details: {}
  id: 17
  project: fields
  refusal: null
  target: common
  user: ann
- action: instance.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:15.838824Z'
  cluster: local
  details: {}
  id: 18
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:15.889053Z'
  cluster: local
  details: {}
  id: 19
  project: fields
  refusal: null
  target: desk-wjtnz
  user: ann
- action: instance.stop
  address: 127.0.0.1
  at: '2026-12-30T02:35:16.464313Z'
  cluster: local
  details: {}
  id: 20
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:16.976985Z'
  cluster: local
  details: {}
  id: 21
  project: fields
  refusal: null
  target: busy
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:17.132751Z'
  cluster: local
  details: {}
  id: 22
  project: fields
  refusal: null
  target: waiting
  user: ann
commit: c79176ab88ce987675bb4dcaa09bf92309c0fa9d
hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKqBxndw1KNmauT5HYRdUKV0CWYrbvKJObjNpgf6eBl9
keys:
  access_key: RR525163D8529FB8B553
  secret_key: 640c172825b2b03dafe36c44ddf80967f8450384
token: runrig_e0bb0c3db8cfcfd0a5b07ce9e3ceed0ba704069c530b34006c0910b4a91b7000
