# Three simulated nodes: runrig up --fleet examples/fleet.yaml
nodes:
  - {name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA H100 80GB HBM3, count: 1}}
  - {name: b, cpu: 16, memory: 200Gi, cards: {model: NVIDIA H100 80GB HBM3, count: 1, mig: true}}
  - {name: c, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 1}}
