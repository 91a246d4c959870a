takes:
  runrig.yaml:
    type: object
    fields:
      jobs: {type: object, minProperties: 1, maxProperties: 50, values: {ref: Job}, required: true}
shapes:
  Build:
    type: object
    fields:
      context: {type: string, default: ''}
      dockerfile: {type: string, nullable: true}
      args: {type: object, maxProperties: 100, values: {any: [{type: string}, {type: number}, {type: boolean}]}}
      target: {type: string, pattern: '^\w[\w.-]{0,100}$', nullable: true}
      cpus: {type: integer, default: 1, minimum: 1, maximum: 100000}
      optional: {type: boolean, default: false}
  Job:
    type: object
    fields:
      cluster: {type: string, nullable: true}
      secrets: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
      models: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
      inputs: {type: array, default: [], maxItems: 256, items: {type: string}}
      type: {type: string, maxLength: 64, nullable: true}
      gpus: {type: integer, minimum: 1, maximum: 100000, nullable: true}
      shares: {type: integer, minimum: 1, maximum: 100000, nullable: true}
      slice: {any: [{type: integer, minimum: 1, maximum: 100}, {type: string}], nullable: true}
      compute: {any: [{type: integer, minimum: 1, maximum: 100}, {type: string}], nullable: true}
      partition: {type: string, maxLength: 64, nullable: true}
      cpus: {type: integer, minimum: 1, maximum: 100000, nullable: true}
      image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', nullable: true}
      time: {type: string, nullable: true}
      nodes: {type: integer, default: 1, minimum: 1, maximum: 256}
      priority: {type: integer, default: 0, minimum: -1000, maximum: 1000}
      retries: {type: integer, default: 0, minimum: 0, maximum: 10}
      env: {type: object, values: {any: [{type: string}, {type: number}, {type: boolean}]}}
      'on': {any: [{ref: Trigger}, {type: string, enum: [push, object, manual]}, {type: array, items: {any: [{ref: Trigger}, {type: string, enum: [push, object, manual]}]}}], nullable: true}
      run: {any: [{type: string}, {type: array, minItems: 1, items: {type: string}}], nullable: true}
      build: {any: [{ref: Build}, {type: string}, {type: boolean}]}
      needs: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
      matrix: {type: object, values: {type: array, minItems: 1, items: {any: [{type: string}, {type: number}, {type: boolean}]}}}
      publish: {any: [{ref: Publication}, {type: string}]}
  OnCron:
    type: object
    fields:
      schedule: {type: string, pattern: '^[^\x00]*$', maxLength: 1024, required: true}
      timezone: {type: string, pattern: '^[^\x00]*$', default: UTC, maxLength: 1024}
      missed: {type: string, enum: [once, skip], default: once}
      overlap: {type: string, enum: [skip, wait, allow], default: skip}
  OnObject:
    type: object
    fields:
      batch: {type: integer, default: 1, minimum: 1, maximum: 1000}
      wait: {type: string, default: 30}
      maxChain: {type: integer, default: 25, minimum: 1, maximum: 100000}
      prefix: {type: string, pattern: '^[^\x00]*$', default: '', maxLength: 1024}
      suffix: {type: string, pattern: '^[^\x00]*$', default: '', maxLength: 1024}
  OnPush:
    type: object
    fields:
      branches: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
      tags: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
      paths: {default: [], any: [{type: string}, {type: array, items: {type: string}}]}
  OnScene:
    type: object
    fields:
      batch: {type: integer, default: 1, minimum: 1, maximum: 1000}
      wait: {type: string, default: 30}
      maxChain: {type: integer, default: 25, minimum: 1, maximum: 100000}
      archive: {type: string, required: true}
      collection: {type: string, pattern: '^[^\x00]*$', maxLength: 1024, nullable: true}
      bbox: {type: array, minItems: 4, maxItems: 4, items: {type: number, minimum: -180, maximum: 180}, nullable: true}
  Publication:
    type: object
    fields:
      model: {type: string, required: true}
      path: {type: string, default: ''}
  Trigger:
    type: object
    fields:
      push: {ref: OnPush, nullable: true}
      cron: {any: [{ref: OnCron}, {type: string}]}
      object: {ref: OnObject, nullable: true}
      scene: {ref: OnScene, nullable: true}
      manual: {type: object, values: {type: 'null'}, nullable: true}
