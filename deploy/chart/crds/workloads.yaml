# Generated from the model by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workloads.runrig.dev}
spec:
  group: runrig.dev
  names:
    categories: [runrig]
    kind: Workload
    plural: workloads
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - {jsonPath: .status.phase, name: Phase, priority: 0, type: string}
    - {jsonPath: .status.size, name: Size, priority: 0, type: string}
    - {jsonPath: .status.node, name: Node, priority: 0, type: string}
    - {jsonPath: .status.pod, name: Pod, priority: 1, type: string}
    - {jsonPath: .status.reason, name: Reason, priority: 0, type: string}
    - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A command to run, with the options of `runrig run`. Set `stoppedBy` to stop it and keep its log.
        properties:
          spec:
            description: A command to run, with the options of `runrig run`. Set `stoppedBy` to stop it and keep its log.
            properties:
              command:
                items: {maxLength: 131071, type: string}
                minItems: 1
                type: array
              compute: {maximum: 100, minimum: 1, type: integer}
              cpus: {maximum: 100000, minimum: 1, type: integer}
              env:
                additionalProperties: {type: string}
                maxProperties: 1000
                type: object
                x-kubernetes-validations:
                - {message: 'a name has letters, digits and _ alone', rule: "self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))"}
              gpus: {maximum: 100000, minimum: 1, type: integer}
              image: {pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', type: string}
              nodes: {maximum: 256, minimum: 1, type: integer}
              partition: {maxLength: 64, type: string}
              priority: {maximum: 1000, minimum: -1000, type: integer}
              retries: {maximum: 10, minimum: 0, type: integer}
              shares: {maximum: 100000, minimum: 1, type: integer}
              slice: {maximum: 100, minimum: 1, type: integer}
              stoppedBy: {maxLength: 64, type: string}
              sweep:
                description: A run's place among the `count` of one `--array`, of which `most` may run at once.
                properties:
                  count: {maximum: 10000, minimum: 1, type: integer}
                  index: {maximum: 9999, minimum: 0, type: integer}
                  most: {minimum: 1, type: integer}
                  name: {maxLength: 63, type: string}
                required: [name, index, count]
                type: object
              time: {maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
              type: {maxLength: 64, type: string}
              user: {maxLength: 64, type: string}
            required: [command]
            type: object
            x-kubernetes-validations:
            - {message: 'give at most one of gpus, shares, slice, partition, cpus', rule: '(has(self.gpus) ? 1 : 0) + (has(self.shares) ? 1 : 0) + (has(self.slice) ? 1 : 0) + (has(self.partition) ? 1 : 0) + (has(self.cpus) ? 1 : 0) <= 1'}
            - {message: "compute is a slice's share of compute: give slice too", rule: '!has(self.compute) || has(self.slice)'}
            - {message: 'nodes takes whole cards or cores on each: use gpus', rule: '!has(self.nodes) || self.nodes == 1 || !(has(self.shares) || has(self.slice) || has(self.partition))'}
            - {message: 'the command is empty: name a program', rule: "self.command[0] != ''"}
            - {message: a stop cannot be taken back, rule: '!has(oldSelf.stoppedBy) || has(self.stoppedBy)'}
            - {message: 'type cannot change: make a new Workload', rule: has(self.type) == has(oldSelf.type) && (!has(self.type) || self.type == oldSelf.type)}
            - {message: 'gpus cannot change: make a new Workload', rule: has(self.gpus) == has(oldSelf.gpus) && (!has(self.gpus) || self.gpus == oldSelf.gpus)}
            - {message: 'shares cannot change: make a new Workload', rule: has(self.shares) == has(oldSelf.shares) && (!has(self.shares) || self.shares == oldSelf.shares)}
            - {message: 'slice cannot change: make a new Workload', rule: has(self.slice) == has(oldSelf.slice) && (!has(self.slice) || self.slice == oldSelf.slice)}
            - {message: 'compute cannot change: make a new Workload', rule: has(self.compute) == has(oldSelf.compute) && (!has(self.compute) || self.compute == oldSelf.compute)}
            - {message: 'partition cannot change: make a new Workload', rule: has(self.partition) == has(oldSelf.partition) && (!has(self.partition) || self.partition == oldSelf.partition)}
            - {message: 'cpus cannot change: make a new Workload', rule: has(self.cpus) == has(oldSelf.cpus) && (!has(self.cpus) || self.cpus == oldSelf.cpus)}
            - {message: 'image cannot change: make a new Workload', rule: has(self.image) == has(oldSelf.image) && (!has(self.image) || self.image == oldSelf.image)}
            - {message: 'time cannot change: make a new Workload', rule: has(self.time) == has(oldSelf.time) && (!has(self.time) || self.time == oldSelf.time)}
            - {message: 'nodes cannot change: make a new Workload', rule: has(self.nodes) == has(oldSelf.nodes) && (!has(self.nodes) || self.nodes == oldSelf.nodes)}
            - {message: 'retries cannot change: make a new Workload', rule: has(self.retries) == has(oldSelf.retries) && (!has(self.retries) || self.retries == oldSelf.retries)}
            - {message: 'env cannot change: make a new Workload', rule: has(self.env) == has(oldSelf.env) && (!has(self.env) || self.env == oldSelf.env)}
            - {message: 'command cannot change: make a new Workload', rule: has(self.command) == has(oldSelf.command) && (!has(self.command) || self.command == oldSelf.command)}
            - {message: 'user cannot change: make a new Workload', rule: has(self.user) == has(oldSelf.user) && (!has(self.user) || self.user == oldSelf.user)}
            - {message: 'sweep cannot change: make a new Workload', rule: has(self.sweep) == has(oldSelf.sweep) && (!has(self.sweep) || self.sweep == oldSelf.sweep)}
          status:
            description: It has no `demand` until the request is admitted. `size`, `node` and `pod` are kubectl's columns. `ticks` date its admission and each attempt's end, so that the scheduler's memory takes each in once.
            properties:
              attempts:
                items:
                  properties:
                    bound: {type: boolean}
                    endedAt: {type: string}
                    exitCode: {type: integer}
                    image: {type: string}
                    interruption:
                      description: 'Why an attempt ends early: to give back borrowed cards, or since its node, a card or a member failed. It has `until` then to end by itself. `exitCode` is that of the member that failed.'
                      properties:
                        cause:
                          enum: [preempted, fault, member]
                          type: string
                        exitCode: {type: integer}
                        message: {type: string}
                        until: {type: string}
                      required: [cause, message, until]
                      type: object
                    limits:
                      description: '`by` names the mechanism. With none, a run that stays over its memory is stopped.'
                      properties:
                        by: {type: string}
                        compute:
                          enum: [accounted, watched, weighted, cooperative, driver]
                          type: string
                        memory:
                          enum: [accounted, watched, weighted, cooperative, driver]
                          type: string
                      type: object
                    members:
                      items:
                        description: An attempt's place on one node.
                        properties:
                          clique: {type: string}
                          grants:
                            items:
                              description: A part of one card. `amount` is in the ask's own terms.
                              properties:
                                amount: {type: integer}
                                card: {type: string}
                                index: {type: integer}
                                memoryMiB: {type: integer}
                                partition: {type: string}
                                share: {type: number}
                                start: {type: integer}
                              required: [card, index]
                              type: object
                            type: array
                          node: {type: string}
                          simulated: {type: boolean}
                        required: [node]
                        type: object
                      type: array
                    number: {type: integer}
                    outcome: {type: string}
                    overrun: {type: string}
                    placedAt: {type: string}
                    startedAt: {type: string}
                    use:
                      description: What was measured of an attempt, over so many `seconds`. `mean_cards` counts cards kept fully busy. The peak is on any one card, which has `card_memory_mib`.
                      properties:
                        cardMemoryMiB: {type: integer}
                        meanCards: {type: number}
                        peakMemoryMiB: {type: integer}
                        seconds: {type: number}
                      required: [seconds]
                      type: object
                  required: [number, members, placedAt]
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime: {type: string}
                    message: {type: string}
                    reason: {type: string}
                    status:
                      enum: ['True', 'False']
                      type: string
                    type: {type: string}
                  required: [type, status, reason]
                  type: object
                type: array
              demand:
                description: An ask sized by its type. It is fixed when a workload is accepted, and outlives the type.
                properties:
                  arch: {type: string}
                  ask:
                    description: "`amount` counts cards, shares, percent of a card's memory, partitions or cores, by the mode."
                    properties:
                      amount: {type: integer}
                      compute: {type: integer}
                      mode:
                        enum: [exclusive, shared, sliced, partitioned, cpu]
                        type: string
                      profile: {type: string}
                    required: [mode]
                    type: object
                  flavor: {type: string}
                  memory: {maxLength: 32, pattern: '^[0-9]+(\.[0-9]+)? ?[KkMmGgTtPp]i?[Bb]?$', type: string}
                  milliCpu: {type: integer}
                  os: {type: string}
                  percent: {type: integer}
                  reservedMilliCpu: {type: integer}
                  type: {type: string}
                required: [type, flavor, os, arch, ask, milliCpu, reservedMilliCpu, memory]
                type: object
              endedAt: {type: string}
              node: {type: string}
              phase:
                enum: [Queued, Starting, Running, Succeeded, Failed, Stopped]
                type: string
              pod: {type: string}
              reason: {type: string}
              size: {type: string}
              ticks:
                items: {type: integer}
                type: array
            type: object
        required: [spec]
        type: object
        x-kubernetes-validations:
        - {message: 'a name has up to 63 lowercase letters, digits and inner hyphens, and starts with a letter', rule: "self.metadata.name.matches('^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$')"}
    served: true
    storage: true
    subresources:
      status: {}
