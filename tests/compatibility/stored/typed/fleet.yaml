nodes:
  - {name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 2}}
  - name: b
    cpu: 16
    memory: 200Gi
    cards: {model: NVIDIA H100 80GB HBM3, count: 2, mig: true, partitions: [3g.40gb]}
    links: pairs
  - name: desk
    cpu: 32
    memory: 128Gi
    os: linux
    arch: arm64
    cards: [{model: RTX 4090, count: 2}, {model: Home-made, vendor: nvidia, memory: 12Gi}]
    faults: {1: lost}
    processes: [{card: 0, name: Xorg, memory: 300Mi, graphics: true, use: 5}]
