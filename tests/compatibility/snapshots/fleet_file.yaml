takes:
  a fleet file:
    type: object
    fields:
      nodes: {type: array, items: {ref: FleetNode}, required: true}
shapes:
  Cards:
    type: object
    fields:
      model: {type: string, maxLength: 64, required: true}
      vendor: {type: string, maxLength: 64, nullable: true}
      count: {type: integer, default: 1, minimum: 0, maximum: 64}
      memory: {type: string, nullable: true}
      mig: {type: boolean, default: false}
      partitions: {type: array, default: [], maxItems: 8, items: {type: string, maxLength: 64}}
  FleetNode:
    type: object
    fields:
      name: {type: string, required: true}
      cpu: {type: integer, minimum: 1, maximum: 100000, required: true}
      memory: {type: string, required: true}
      os: {type: string, default: linux, enum: [linux]}
      arch: {type: string, enum: [amd64, arm64, ppc64le, s390x, riscv64], default: amd64}
      cards: {type: array, default: [], maxLength: 64, items: {ref: Cards}}
      capture: {type: string, pattern: '^[^\x00]+$', nullable: true}
      links: {type: string, pattern: '^[^\x00]+$', nullable: true}
      faults: {type: object, values: {type: string}}
      processes: {type: array, default: [], maxItems: 256, items: {ref: Process}}
  Process:
    type: object
    fields:
      card: {type: integer, default: 0, minimum: 0}
      name: {type: string, maxLength: 64, required: true}
      memory: {type: string, required: true}
      pid: {type: integer, minimum: 1, exclusiveMaximum: 2147483648, nullable: true}
      graphics: {type: boolean, default: false}
      use: {type: integer, default: 0, minimum: 0, maximum: 100}
      slot: {type: integer, minimum: 0, maximum: 11, nullable: true}
