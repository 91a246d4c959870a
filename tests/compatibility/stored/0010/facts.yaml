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
    createdAt: '2026-12-30T02:26:14.330243Z'
    grants: []
    image: null
    memory: 2Gi
    name: desk
    node: null
    phase: Stopped
    ports: []
    project: fields
    reason: stopped by ann
    run: desk-g2tqt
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
      commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
      createdAt: '2026-12-30T02:26:10.118733Z'
      endedAt: '2026-12-30T02:26:12.247007Z'
      event: {}
      kind: push
      name: maps-82926f119c90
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
        - train-82926f119c90
        state: Succeeded
        tag: null
      subject: Change
      user: ann
  /projects:
    items:
    - clusters:
      - local
      createdAt: '2026-12-30T02:26:02.221022Z'
      displayName: null
      name: default
      private: true
      role: null
      trusted: false
    - clusters:
      - local
      createdAt: '2026-12-30T02:26:05.802667Z'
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
      commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
      createdAt: '2026-12-30T02:26:12.198672Z'
      model: crops
      note: null
      path: ''
      project: fields
      run: train-82926f119c90
      user: ann
      version: 1
  /projects/fields/repositories/maps/pushes:
    items:
    - at: '2026-12-30T02:26:09.903095Z'
      before: null
      commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
      id: 1eefc239fc057159f3da4d43
      initial: false
      lines:
      - runrig.yaml is sound, and has no job for this push.
      ref: refs/tags/v1
      user: ann
    - at: '2026-12-30T02:26:09.903095Z'
      before: null
      commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
      id: 05e0c2ce0e9dd064a1e6ac2c
      initial: false
      lines:
      - 'Pipeline maps-82926f119c90: follow it with `runrig pipelines wait maps-82926f119c90`.'
      - '  train: run train-82926f119c90'
      ref: refs/heads/main
      user: ann
  /projects/fields/secrets:
    items:
    - changedAt: '2026-12-30T02:26:07.303153Z'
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
    - command: null
      description: A shell, with Python
      env: {}
      image: docker.io/library/python:3.12
      name: shell-cpu
      ports: []
      project: null
      vendor: cpu
      volumes: []
    - command:
      - sh
      - -ec
      - "python=python3 own=\"$RUNRIG_WORKSPACE/.jupyterlab\"\nif ! $python -c 'import jupyterlab' 2>/dev/null; then\n  python=\"$own/bin/python\"\n  if ! \"$python\" -c 'import jupyterlab' 2>/dev/null;\
        \ then\n    echo \"runrig: installing JupyterLab in $own\"\n    python3 -m venv --clear --system-site-packages \"$own\"\n    \"$python\" -m pip install --quiet --disable-pip-version-check jupyterlab\n\
        \  fi\nfi\nexport JUPYTER_TOKEN=\"$RUNRIG_INSTANCE_TOKEN\"\nexec \"$python\" -m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --port=\"$RUNRIG_PORT\" \\\n  --ServerApp.port_retries=0 --ServerApp.allow_remote_access=True"
      description: JupyterLab, with Python
      env: {}
      image: docker.io/library/python:3.12
      name: jupyter-cpu
      ports:
      - name: JupyterLab
        path: /lab?token={token}
        port: 8888
      project: null
      vendor: cpu
      volumes: []
    - command: null
      description: A shell, with PyTorch for CUDA
      env: {}
      image: docker.io/pytorch/pytorch:2.8.0-cuda12.8-cudnn9-runtime
      name: shell-nvidia
      ports: []
      project: null
      vendor: nvidia
      volumes: []
    - command:
      - sh
      - -ec
      - "python=python3 own=\"$RUNRIG_WORKSPACE/.jupyterlab\"\nif ! $python -c 'import jupyterlab' 2>/dev/null; then\n  python=\"$own/bin/python\"\n  if ! \"$python\" -c 'import jupyterlab' 2>/dev/null;\
        \ then\n    echo \"runrig: installing JupyterLab in $own\"\n    python3 -m venv --clear --system-site-packages \"$own\"\n    \"$python\" -m pip install --quiet --disable-pip-version-check jupyterlab\n\
        \  fi\nfi\nexport JUPYTER_TOKEN=\"$RUNRIG_INSTANCE_TOKEN\"\nexec \"$python\" -m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --port=\"$RUNRIG_PORT\" \\\n  --ServerApp.port_retries=0 --ServerApp.allow_remote_access=True"
      description: JupyterLab, with PyTorch for CUDA
      env: {}
      image: docker.io/pytorch/pytorch:2.8.0-cuda12.8-cudnn9-runtime
      name: jupyter-nvidia
      ports:
      - name: JupyterLab
        path: /lab?token={token}
        port: 8888
      project: null
      vendor: nvidia
      volumes: []
    - command: null
      description: A shell, with PyTorch for ROCm
      env: {}
      image: docker.io/rocm/pytorch:rocm6.4.1_ubuntu22.04_py3.10_pytorch_release_2.6.0
      name: shell-amd
      ports: []
      project: null
      vendor: amd
      volumes: []
    - command:
      - sh
      - -ec
      - "python=python3 own=\"$RUNRIG_WORKSPACE/.jupyterlab\"\nif ! $python -c 'import jupyterlab' 2>/dev/null; then\n  python=\"$own/bin/python\"\n  if ! \"$python\" -c 'import jupyterlab' 2>/dev/null;\
        \ then\n    echo \"runrig: installing JupyterLab in $own\"\n    python3 -m venv --clear --system-site-packages \"$own\"\n    \"$python\" -m pip install --quiet --disable-pip-version-check jupyterlab\n\
        \  fi\nfi\nexport JUPYTER_TOKEN=\"$RUNRIG_INSTANCE_TOKEN\"\nexec \"$python\" -m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --port=\"$RUNRIG_PORT\" \\\n  --ServerApp.port_retries=0 --ServerApp.allow_remote_access=True"
      description: JupyterLab, with PyTorch for ROCm
      env: {}
      image: docker.io/rocm/pytorch:rocm6.4.1_ubuntu22.04_py3.10_pytorch_release_2.6.0
      name: jupyter-amd
      ports:
      - name: JupyterLab
        path: /lab?token={token}
        port: 8888
      project: null
      vendor: amd
      volumes: []
    - command: null
      description: A shell, with CANN
      env: {}
      image: quay.io/ascend/cann:8.1.rc1-910b-ubuntu22.04-py3.11
      name: shell-ascend
      ports: []
      project: null
      vendor: ascend
      volumes: []
    - command:
      - sh
      - -ec
      - "python=python3 own=\"$RUNRIG_WORKSPACE/.jupyterlab\"\nif ! $python -c 'import jupyterlab' 2>/dev/null; then\n  python=\"$own/bin/python\"\n  if ! \"$python\" -c 'import jupyterlab' 2>/dev/null;\
        \ then\n    echo \"runrig: installing JupyterLab in $own\"\n    python3 -m venv --clear --system-site-packages \"$own\"\n    \"$python\" -m pip install --quiet --disable-pip-version-check jupyterlab\n\
        \  fi\nfi\nexport JUPYTER_TOKEN=\"$RUNRIG_INSTANCE_TOKEN\"\nexec \"$python\" -m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --port=\"$RUNRIG_PORT\" \\\n  --ServerApp.port_retries=0 --ServerApp.allow_remote_access=True"
      description: JupyterLab, with CANN
      env: {}
      image: quay.io/ascend/cann:8.1.rc1-910b-ubuntu22.04-py3.11
      name: jupyter-ascend
      ports:
      - name: JupyterLab
        path: /lab?token={token}
        port: 8888
      project: null
      vendor: ascend
      volumes: []
  /projects/fields/volumes:
    items:
    - cluster: local
      createdAt: '2026-12-30T02:26:14.204697Z'
      name: common
      offer: null
      project: fields
      size: 1Gi
      usedBy: []
      user: ann
  /repositories:
    items:
    - addedBy: ann
      createdAt: '2026-12-30T02:26:09.048065Z'
      defaultBranch: main
      fetchedAt: null
      name: maps
      problem: null
      project: fields
      pushedAt: '2026-12-30T02:26:09.903095Z'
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
    createdAt: '2026-12-30T02:26:13.682997Z'
    devices: []
    directory: /
    endedAt: '2026-12-30T02:26:13.984073Z'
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
    startedAt: '2026-12-30T02:26:13.959354Z'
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
    createdAt: '2026-12-30T02:26:12.862302Z'
    devices:
    - GPU-b0934fcc-3c56-5c08-aff3-6b0728c10305
    directory: null
    endedAt: '2026-12-30T02:26:13.311543Z'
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
    memory: 1Gi
    name: fit
    node: a
    peakMemoryMiB: null
    phase: Succeeded
    project: fields
    provenance:
      code: sha256-fae9fec6ddb3b235d4bd2bad63afdb9c4cd5ba4029e1c2c33a10d6fac63f3613
      commit: null
      inputs:
      - folder: models/crops
        model: crops
        path: ''
        run: train-82926f119c90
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
    startedAt: '2026-12-30T02:26:13.292676Z'
    suggestedSlice: null
    time: null
    type: lean
    user: ann
  /runs/fit/events:
    items:
    - at: '2026-12-30T02:26:12.862302Z'
      kind: submitted
      phase: Queued
    - at: '2026-12-30T02:26:12.887476Z'
      kind: placed
      phase: Starting
    - at: '2026-12-30T02:26:12.936864Z'
      kind: note
      phase: Starting
    - at: '2026-12-30T02:26:13.292676Z'
      kind: started
      phase: Running
    - at: '2026-12-30T02:26:13.311543Z'
      kind: ended
      phase: Succeeded
  /runs/fit/outputs:
    items:
    - bytes: 3
      path: copy
  /triggers:
    items:
    - commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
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
    - commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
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
      createdAt: '2026-12-30T02:26:05.728896Z'
      disabled: false
      displayName: null
      email: ann@example.org
      emailNotices: all
      hasPassword: true
      name: ann
      singleSignOn: false
  /users/ann/ssh-keys:
    items:
    - createdAt: '2026-12-30T02:26:07.120992Z'
      fingerprint: SHA256:ZkAslGjFiUHdGf/WUL8rQvkib4PTvQatUV0OUQSncCA
      id: 66402c9468c5
      key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
      name: laptop
      type: ED25519
      user: ann
audit:
- action: user.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:05.729047Z'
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
  at: '2026-12-30T02:26:05.832957Z'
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
  at: '2026-12-30T02:26:05.931651Z'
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
  at: '2026-12-30T02:26:06.096344Z'
  cluster: null
  details:
    expires: '2027-03-30'
    name: token
    of: ann
  id: 4
  project: null
  refusal: null
  target: be1a698fc65c
  user: root
- action: ssh-key.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:07.121162Z'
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
  at: '2026-12-30T02:26:07.322591Z'
  cluster: null
  details: {}
  id: 6
  project: fields
  refusal: null
  target: PHRASE
  user: ann
- action: registry.login
  address: 127.0.0.1
  at: '2026-12-30T02:26:07.449802Z'
  cluster: null
  details: {}
  id: 7
  project: fields
  refusal: null
  target: registry.example.org
  user: ann
- action: template.set
  address: 127.0.0.1
  at: '2026-12-30T02:26:07.586474Z'
  cluster: null
  details: {}
  id: 8
  project: fields
  refusal: null
  target: plain
  user: ann
- action: key.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:07.803218Z'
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
  at: '2026-12-30T02:26:09.067913Z'
  cluster: null
  details: {}
  id: 10
  project: fields
  refusal: null
  target: maps
  user: ann
- action: repository.push
  address: 127.0.0.1
  at: '2026-12-30T02:26:09.912368Z'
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
  at: '2026-12-30T02:26:10.826593Z'
  cluster: local
  details: {}
  id: 12
  project: fields
  refusal: null
  target: train-82926f119c90
  user: ann
- action: model.add
  address: null
  at: '2026-12-30T02:26:12.219743Z'
  cluster: null
  details:
    run: train-82926f119c90
  id: 13
  project: fields
  refusal: null
  target: crops@1
  user: ann
- action: model.promote
  address: 127.0.0.1
  at: '2026-12-30T02:26:12.549299Z'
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
  at: '2026-12-30T02:26:12.864373Z'
  cluster: local
  details: {}
  id: 15
  project: fields
  refusal: null
  target: fit
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:13.692388Z'
  cluster: local
  details: {}
  id: 16
  project: fields
  refusal: null
  target: broken
  user: ann
- action: volume.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:14.219599Z'
  cluster: local
  details: {}
  id: 17
  project: fields
  refusal: null
  target: common
  user: ann
- action: instance.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:14.347907Z'
  cluster: local
  details: {}
  id: 18
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:14.368366Z'
  cluster: local
  details: {}
  id: 19
  project: fields
  refusal: null
  target: desk-g2tqt
  user: ann
- action: instance.stop
  address: 127.0.0.1
  at: '2026-12-30T02:26:14.721788Z'
  cluster: local
  details: {}
  id: 20
  project: fields
  refusal: null
  target: desk
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:15.169437Z'
  cluster: local
  details: {}
  id: 21
  project: fields
  refusal: null
  target: busy
  user: ann
- action: run.add
  address: 127.0.0.1
  at: '2026-12-30T02:26:15.329080Z'
  cluster: local
  details: {}
  id: 22
  project: fields
  refusal: null
  target: waiting
  user: ann
commit: aabf88735d516cda7a6fce5acc6ec594587cc4ca
hostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFlnOY28ZyRl+z4nq2JuzROiNU5xOObTaBXrtRDeOza2
keys:
  access_key: RRBEDD038D2509BC154C
  secret_key: 57b200672de0b8f1ca4c755ac2f61d9dd88302f1
token: runrig_526be26201eac4eb90e0521333d6178718e307853717c3d3fc902c175e11f471
