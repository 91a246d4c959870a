x-card: &card {type: h100, slice: 50, compute: 30}
jobs:
  prepare:
    cpus: 4
    image: python:3.12-slim
    env: {VERSION: 3.10}
    inputs: [earlier]
    run: [python, prepare.py]
  train:
    <<: *card
    on:
      - push: {branches: [main], tags: ["v*"], paths: [src/, "!**/*.md"]}
      - cron: {schedule: "30 2 * * 1", timezone: Europe/Berlin, missed: skip, overlap: wait}
    needs: [prepare]
    build: {context: src, dockerfile: Dockerfile.gpu, args: {BASE: slim}, target: final, cpus: 2}
    matrix: {RATE: [0.1, 0.01]}
    retries: 1
    time: 6h
    cluster: local
    secrets: [HF_TOKEN]
    run: python train.py --rate "$RATE"
    publish: {model: land-cover, path: weights.pt}
  map:
    on:
      - object: {prefix: incoming/, suffix: .tif, batch: 4, wait: 1m, maxChain: 5}
      - scene: {archive: survey, collection: drone, bbox: [15, 45, 16, 46]}
    partition: 1g.10gb
    models: [land-cover@production]
    run: python map.py "$RUNRIG_OBJECT"
  whole: {on: manual, gpus: 2, build: true, run: make}
  shared: {on: {cron: "@daily"}, shares: 3, run: make}
