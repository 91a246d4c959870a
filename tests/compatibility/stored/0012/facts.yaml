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
    createdAt: '2026-12-30T02:35:55.659371Z'
    grants: []
    image: null
    memory: 2Gi
    name: desk
    node: null
    phase: Stopped
    ports: []
    project: fields
    reason: stopped by ann
    run: desk-49pns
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
      commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
      createdAt: '2026-12-30T02:35:51.453253Z'
      endedAt: '2026-12-30T02:35:53.341917Z'
      event: {}
      kind: push
      name: maps-994c7e71d3b0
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
        - train-994c7e71d3b0
        state: Succeeded
        tag: null
      subject: Change
      user: ann
  /projects:
    items:
    - clusters:
      - local
      createdAt: '2026-12-30T02:35:42.761945Z'
      displayName: null
      name: default
      private: true
      role: null
      trusted: false
    - clusters:
      - local
      createdAt: '2026-12-30T02:35:46.791813Z'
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
      commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
      createdAt: '2026-12-30T02:35:53.282645Z'
      model: crops
      note: null
      path: ''
      project: fields
      run: train-994c7e71d3b0
      user: ann
      version: 1
  /projects/fields/repositories/maps/pushes:
    items:
    - at: '2026-12-30T02:35:51.254186Z'
      before: null
      commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
      id: 7824a6b721d753f40c22eb1d
      initial: false
      lines:
      - runrig.yaml is sound, and has no job for this push.
      ref: refs/tags/v1
      user: ann
    - at: '2026-12-30T02:35:51.254186Z'
      before: null
      commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
      id: 0403c5fbae8d1385438acc2c
      initial: false
      lines:
      - 'Pipeline maps-994c7e71d3b0: follow it with `runrig pipelines wait maps-994c7e71d3b0`.'
      - '  train: run train-994c7e71d3b0'
      ref: refs/heads/main
      user: ann
  /projects/fields/secrets:
    items:
    - changedAt: '2026-12-30T02:35:48.363449Z'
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
      createdAt: '2026-12-30T02:35:55.457260Z'
      name: common
      offer: null
      project: fields
      size: 1Gi
      usedBy: []
      user: ann
  /repositories:
    items:
    - addedBy: ann
      createdAt: '2026-12-30T02:35:50.456671Z'
      defaultBranch: main
      fetchedAt: null
      name: maps
      problem: null
      project: fields
      pushedAt: '2026-12-30T02:35:51.254186Z'
      source: null
      webhookUrl: null
  /runs/broken:
    ask:
      amount: 1
      compute: null
      mode: cpu
      profile: null
    attempts:
    - endedAt: '2026-12-30T02:35:55.053997Z'
      exitCode: 3
      interruption: null
      nodes:
      - a
      number: 1
      outcome: null
      placedAt: '2026-12-30T02:35:54.731798Z'
      startedAt: '2026-12-30T02:35:55.037357Z'
    cluster: local
    command:
    - sh
    - -c
    - echo oops; exit 3
    commit: null
    cpu: 1.0
    createdAt: '2026-12-30T02:35:54.660122Z'
    devices: []
    directory: /
    endedAt: '2026-12-30T02:35:55.053997Z'
    enforcement: null
    env: null
    exitCode: 3
    flavor: CPU-only
    grants: []
    image: null
    imageDigest: null
    instance: null
    meanUse: null
    members:
    - clique: null
      grants: []
      node: a
      simulated: true
    memory: 2Gi
    name: broken
    node: a
    nodes: 1
    outlook: null
    peakMemoryMiB: null
    phase: Failed
    priority: 0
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
    retries: 0
    simulated: true
    startedAt: '2026-12-30T02:35:55.037357Z'
    suggestedSlice: null
    sweep: null
    time: null
    type: cpu-only-linux-amd64
    user: ann
  /runs/fit:
    ask:
      amount: 1
      compute: null
      mode: exclusive
      profile: null
    attempts:
    - endedAt: '2026-12-30T02:35:54.393069Z'
      exitCode: 0
      interruption: null
      nodes:
      - a
      number: 1
      outcome: null
      placedAt: '2026-12-30T02:35:53.953419Z'
      startedAt: '2026-12-30T02:35:54.371340Z'
    cluster: local
    command:
    - sh
    - fit.sh
    commit: null
    cpu: 1.0
    createdAt: '2026-12-30T02:35:53.904148Z'
    devices:
    - GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305
    directory: null
    endedAt: '2026-12-30T02:35:54.393069Z'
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
    meanUse: null
    members:
    - clique: null
      grants:
      - amount: 1
        card: GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305
        index: 0
        memoryMiB: 46068
        partition: null
        share: null
        start: null
      node: a
      simulated: true
    memory: 1Gi
    name: fit
    node: a
    nodes: 1
    outlook: null
    peakMemoryMiB: null
    phase: Succeeded
    priority: 0
    project: fields
    provenance:
      code: sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613
      commit: null
      inputs:
      - folder: models/crops
        model: crops
        path: ''
        run: train-994c7e71d3b0
        version: 1
      job: null
      parameters: {}
      pipeline: null
      repository: null
      rerunOf: null
      secrets: []
      writer: null
    reason: null
    retries: 0
    simulated: true
    startedAt: '2026-12-30T02:35:54.371340Z'
    suggestedSlice: null
    sweep: null
    time: null
    type: lean
    user: ann
  /runs/fit/events:
    items:
    - at: '2026-12-30T02:35:53.904148Z'
      kind: submitted
      phase: Queued
    - at: '2026-12-30T02:35:53.953419Z'
      kind: placed
      phase: Starting
    - at: '2026-12-30T02:35:54.055868Z'
      kind: note
      phase: Starting
    - at: '2026-12-30T02:35:54.371340Z'
      kind: started
      phase: Running
    - at: '2026-12-30T02:35:54.393069Z'
      kind: ended
      phase: Succeeded
  /runs/fit/outputs:
    items:
    - bytes: 3
      path: copy
  /triggers:
    items:
    - commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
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
    - commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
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
      createdAt: '2026-12-30T02:35:46.713871Z'
      disabled: false
      displayName: null
      email: ann@example.org
      emailNotices: all
      hasPassword: true
      name: ann
      singleSignOn: false
  /users/ann/ssh-keys:
    items:
    - createdAt: '2026-12-30T02:35:48.189506Z'
      fingerprint: SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA
      id: 66402c9468c5
      key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
      name: laptop
      type: ED25519
      user: ann
audit:
- action: user.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:46.714172Z'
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
  at: '2026-12-30T02:35:46.810188Z'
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
  at: '2026-12-30T02:35:46.920255Z'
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
  at: '2026-12-30T02:35:47.124449Z'
  cluster: null
  details:
    expires: '2027-03-30'
    name: token
    of: ann
  id: 4
  project: null
  refusal: null
  target: 55967d1c41f8
  user: root
- action: ssh-key.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:48.189587Z'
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
  at: '2026-12-30T02:35:48.374236Z'
  cluster: null
  details: {}
  id: 6
  project: fields
  refusal: null
  target: PHRASE
  user: ann
- action: registry.login
  address: 127.0.0.1
  at: '2026-12-30T02:35:48.481634Z'
  cluster: null
  details: {}
  id: 7
  project: fields
  refusal: null
  target: registry.example.org
  user: ann
- action: template.set
  address: 127.0.0.1
  at: '2026-12-30T02:35:48.597414Z'
  cluster: null
  details: {}
  id: 8
  project: fields
  refusal: null
  target: plain
  user: ann
- action: key.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:48.818478Z'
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
  at: '2026-12-30T02:35:50.488070Z'
  cluster: null
  details: {}
  id: 10
  project: fields
  refusal: null
  target: maps
  user: ann
- action: repository.push
  address: 127.0.0.1
  at: '2026-12-30T02:35:51.268613Z'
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
  at: '2026-12-30T02:35:52.151735Z'
  cluster: local
  details: {}
  id: 12
  project: fields
  refusal: null
  target: train-994c7e71d3b0
  user: ann
- action: model.add
  address: null
  at: '2026-12-30T02:35:53.289289Z'
  cluster: null
  details:
    run: train-994c7e71d3b0
  id: 13
  project: fields
  refusal: null
  target: crops@1
  user: ann
- action: model.promote
  address: 127.0.0.1
  at: '2026-12-30T02:35:53.452074Z'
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
  at: '2026-12-30T02:35:53.934541Z'
  cluster: local
  details: {}
  id: 15
  project: fields
  refusal: null
  target: fit
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:54.690525Z'
  cluster: local
  details: {}
  id: 16
  project: fields
  refusal: null
  target: broken
  user: ann
- action: volume.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:55.479477Z'
  cluster: local
  details: {}
  id: 17
  project: fields
  refusal: null
  target: common
  user: ann
- action: instance.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:55.684002Z'
  cluster: local
  details: {}
  id: 18
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:55.718456Z'
  cluster: local
  details: {}
  id: 19
  project: fields
  refusal: null
  target: desk-49pns
  user: ann
- action: instance.stop
  address: 127.0.0.1
  at: '2026-12-30T02:35:56.329315Z'
  cluster: local
  details: {}
  id: 20
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:57.017037Z'
  cluster: local
  details: {}
  id: 21
  project: fields
  refusal: null
  target: busy
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:35:57.266164Z'
  cluster: local
  details: {}
  id: 22
  project: fields
  refusal: null
  target: waiting
  user: ann
commit: 38231011e0d57f1d5c5eb1e7817d7c673a31ee1f
hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBBTuAyB4qAoMcEjhbkNM6YLylFBYf5T7buQWc01Zq9D
keys:
  access_key: RR551A61831029139750
  secret_key: 589094d78c278587708938ca69a9a545c46b24e6
token: runrig_1d718b71e7eb167f4a57e50a6f95eb2ce376aa30b76a5dfa81804408de2792ea
