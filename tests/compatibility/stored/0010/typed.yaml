fleet:
  nodes:
  - arch: amd64
    cards:
    - count: 2
      mig: false
      model: NVIDIA L40S
      partitions: []
    cpu: 16
    faults: {}
    memory: 200Gi
    name: a
    os: linux
    processes: []
  - arch: amd64
    cards:
    - count: 2
      mig: true
      model: NVIDIA H100 80GB HBM3
      partitions:
      - 3g.40gb
    cpu: 16
    faults: {}
    links: pairs
    memory: 200Gi
    name: b
    os: linux
    processes: []
  - arch: arm64
    cards:
    - count: 2
      mig: false
      model: RTX 4090
      partitions: []
    - count: 1
      memory: 12Gi
      mig: false
      model: Home-made
      partitions: []
      vendor: nvidia
    cpu: 32
    faults:
      '1': lost
    memory: 128Gi
    name: desk
    os: linux
    processes:
    - card: 0
      graphics: true
      memory: 300Mi
      name: Xorg
      use: 5
jobs:
  jobs:
    map:
      env: {}
      inputs: []
      matrix: {}
      models:
      - land-cover@production
      needs: []
      'on':
      - object:
          batch: 4
          maxChain: 5
          prefix: incoming/
          suffix: .tif
          wait: 1m
      - scene:
          archive: survey
          batch: 1
          bbox:
          - 15.0
          - 45.0
          - 16.0
          - 46.0
          collection: drone
          maxChain: 25
          wait: 30s
      partition: 1g.10gb
      retries: 0
      run: python map.py "$RUNRIG_OBJECT"
      secrets: []
    prepare:
      cpus: 4
      env:
        VERSION: '3.10'
      image: python:3.12-slim
      inputs:
      - earlier
      matrix: {}
      models: []
      needs: []
      retries: 0
      run:
      - python
      - prepare.py
      secrets: []
    shared:
      env: {}
      inputs: []
      matrix: {}
      models: []
      needs: []
      'on':
      - cron:
          missed: once
          overlap: skip
          schedule: 0 0 * * *
          timezone: UTC
      retries: 0
      run: make
      secrets: []
      shares: 3
    train:
      build:
        args:
          BASE: slim
        context: src
        cpus: 2
        dockerfile: Dockerfile.gpu
        target: final
      cluster: local
      compute: 30
      env: {}
      inputs: []
      matrix:
        RATE:
        - '0.1'
        - '0.01'
      models: []
      needs:
      - prepare
      'on':
      - push:
          branches:
          - main
          paths:
          - src/
          - '!**/*.md'
          tags:
          - v*
      - cron:
          missed: skip
          overlap: wait
          schedule: 30 2 * * 1
          timezone: Europe/Berlin
      publish:
        model: land-cover
        path: weights.pt
      retries: 1
      run: python train.py --rate "$RATE"
      secrets:
      - HF_TOKEN
      slice: 50
      time: 6h
      type: h100
    whole:
      build:
        args: {}
        context: ''
        cpus: 1
      env: {}
      gpus: 2
      inputs: []
      matrix: {}
      models: []
      needs: []
      'on':
      - manual: {}
      retries: 0
      run: make
      secrets: []
nodes:
- a
- b
- desk
