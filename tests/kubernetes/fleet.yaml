nodes:
  - {name: pair, cpu: 64, memory: 512Gi, cards: {model: NVIDIA L40S, count: 2}}
  - {name: mig, cpu: 32, memory: 512Gi, cards: {model: NVIDIA H100 80GB HBM3, mig: true, partitions: [2g.20gb]}}
  - {name: mixed, cpu: 32, memory: 128Gi, cards: [{model: Tesla T4}, {model: NVIDIA L4}]}
