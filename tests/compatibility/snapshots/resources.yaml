takes:
  Cluster Devices runrig.dev/v1alpha1:
    type: object
    fields:
      spec:
        type: object
        fields:
          cards:
            type: array
            items:
              type: object
              fields:
                capability: {type: string}
                driver: {type: string}
                fabric:
                  type: object
                  fields:
                    clique: {type: string}
                    state: {type: string, enum: [waiting, ready, failed], required: true}
                healthy: {type: boolean}
                id: {type: string}
                index: {type: integer, required: true}
                laidOut: {type: string, enum: [single, mixed]}
                links:
                  type: object
                  fields:
                    dropped: {type: array, items: {type: integer}}
                    nvlinks: {type: array, items: {type: integer}}
                    pcie: {type: array, items: {type: string}}
                    switched: {type: boolean}
                    up: {type: array, items: {type: integer}}
                memoryMiB: {type: integer}
                mig: {type: boolean}
                migPending: {type: boolean}
                minor: {type: integer}
                model: {type: string}
                note: {type: string}
                partitions:
                  type: array
                  items:
                    type: object
                    fields:
                      attributes: {type: object, values: {type: integer}}
                      computeInstance: {type: integer}
                      id: {type: string}
                      instance: {type: integer}
                      leaving: {type: boolean}
                      managed: {type: boolean}
                      memoryMiB: {type: integer}
                      profile: {type: string}
                      size: {type: integer}
                      start: {type: integer}
                pciAddress: {type: string}
                pciId: {type: string}
                pciSubsystem: {type: string}
                preset:
                  type: object
                  fields:
                    cpu: {type: integer, required: true}
                    memoryMiB: {type: integer, required: true}
                processes:
                  type: array
                  items:
                    type: object
                    fields:
                      display: {type: boolean}
                      memoryMiB: {type: integer}
                      name: {type: string}
                      partition: {type: string}
                      pid: {type: integer}
                      user: {type: string}
                profiles:
                  type: array
                  items:
                    type: object
                    fields:
                      limit: {type: integer, required: true}
                      memoryMiB: {type: integer, required: true}
                      name: {type: string, required: true}
                      size: {type: integer, required: true}
                      starts: {type: array, items: {type: integer}, required: true}
                resource: {type: string}
                runtime: {type: string}
                simulated: {type: boolean}
                slicing:
                  type: object
                  fields:
                    by: {type: string}
                    compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                    lack: {type: string}
                    memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                    most: {type: integer}
                    units: {type: integer}
                variants:
                  type: array
                  items:
                    type: object
                    fields:
                      limit: {type: integer, required: true}
                      memoryMiB: {type: integer, required: true}
                      name: {type: string, required: true}
                      size: {type: integer, required: true}
                      starts: {type: array, items: {type: integer}, required: true}
                vendor: {type: string, required: true}
                wholeOnly: {type: boolean}
                withheld: {type: string}
          driver:
            type: object
            fields:
              cardsOnBus: {type: integer}
              os: {type: string}
              osVersion: {type: string}
              ownDriver: {type: boolean}
              proven: {type: integer}
              released: {type: boolean}
              token: {type: string}
          holdings:
            type: array
            items:
              type: object
              fields:
                card: {type: string, required: true}
                namespace: {type: string, required: true}
                partition: {type: string}
                pod: {type: string, required: true}
                start: {type: integer}
                whole: {type: boolean}
          labels: {type: object, values: {type: string}}
          layout:
            type: object
            fields:
              message: {type: string}
              state: {type: string, enum: [success, pending, reboot-required, failed], required: true}
              token: {type: string, required: true}
          leavesDcgm: {type: boolean}
          note: {type: string}
          problem: {type: string}
          reading:
            type: object
            fields:
              at: {type: string, required: true}
              cards:
                type: array
                items:
                  type: object
                  fields:
                    index: {type: integer, required: true}
                    memoryMiB: {type: number}
                    memoryTotalMiB: {type: integer}
                    model: {type: string}
                    power: {type: number}
                    temperature: {type: number}
                    use: {type: number}
              cluster: {type: string}
              holders:
                type: array
                items:
                  type: object
                  fields:
                    cards: {type: array, items: {type: integer}}
                    held: {type: number}
                    limits:
                      type: object
                      fields:
                        by: {type: string}
                        compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                        memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                    memoryMiB: {type: number}
                    namespace: {type: string}
                    overrun: {type: string}
                    pod: {type: string}
                    project: {type: string}
                    run: {type: string}
                    soFar:
                      type: object
                      fields:
                        cardMemoryMiB: {type: integer}
                        meanCards: {type: number}
                        peakMemoryMiB: {type: integer}
                        seconds: {type: number, required: true}
                    used: {type: number}
                    user: {type: string}
              node: {type: string, required: true}
              simulated: {type: boolean}
          simulated: {type: boolean}
      status:
        type: object
        fields:
          cards: {type: string, required: true}
          conditions:
            type: array
            items:
              type: object
              fields:
                lastTransitionTime: {type: string}
                message: {type: string}
                reason: {type: string, required: true}
                status: {type: string, enum: ['True', 'False'], required: true}
                type: {type: string, required: true}
          dcgm: {type: boolean}
          layout:
            type: object
            fields:
              entries: {type: string, required: true}
              name: {type: string, required: true}
              strategy: {type: string, enum: [single, mixed], required: true}
          node:
            type: object
            fields:
              arch: {type: string}
              cards:
                type: array
                items:
                  type: object
                  fields:
                    capability: {type: string}
                    driver: {type: string}
                    fabric:
                      type: object
                      fields:
                        clique: {type: string}
                        state: {type: string, enum: [waiting, ready, failed], required: true}
                    healthy: {type: boolean}
                    id: {type: string}
                    index: {type: integer, required: true}
                    laidOut: {type: string, enum: [single, mixed]}
                    links:
                      type: object
                      fields:
                        dropped: {type: array, items: {type: integer}}
                        nvlinks: {type: array, items: {type: integer}}
                        pcie: {type: array, items: {type: string}}
                        switched: {type: boolean}
                        up: {type: array, items: {type: integer}}
                    memoryMiB: {type: integer}
                    mig: {type: boolean}
                    migPending: {type: boolean}
                    minor: {type: integer}
                    model: {type: string}
                    note: {type: string}
                    partitions:
                      type: array
                      items:
                        type: object
                        fields:
                          attributes: {type: object, values: {type: integer}}
                          computeInstance: {type: integer}
                          id: {type: string}
                          instance: {type: integer}
                          leaving: {type: boolean}
                          managed: {type: boolean}
                          memoryMiB: {type: integer}
                          profile: {type: string}
                          size: {type: integer}
                          start: {type: integer}
                    pciAddress: {type: string}
                    pciId: {type: string}
                    pciSubsystem: {type: string}
                    preset:
                      type: object
                      fields:
                        cpu: {type: integer, required: true}
                        memoryMiB: {type: integer, required: true}
                    processes:
                      type: array
                      items:
                        type: object
                        fields:
                          display: {type: boolean}
                          memoryMiB: {type: integer}
                          name: {type: string}
                          partition: {type: string}
                          pid: {type: integer}
                          user: {type: string}
                    profiles:
                      type: array
                      items:
                        type: object
                        fields:
                          limit: {type: integer, required: true}
                          memoryMiB: {type: integer, required: true}
                          name: {type: string, required: true}
                          size: {type: integer, required: true}
                          starts: {type: array, items: {type: integer}, required: true}
                    resource: {type: string}
                    runtime: {type: string}
                    simulated: {type: boolean}
                    slicing:
                      type: object
                      fields:
                        by: {type: string}
                        compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                        lack: {type: string}
                        memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                        most: {type: integer}
                        units: {type: integer}
                    variants:
                      type: array
                      items:
                        type: object
                        fields:
                          limit: {type: integer, required: true}
                          memoryMiB: {type: integer, required: true}
                          name: {type: string, required: true}
                          size: {type: integer, required: true}
                          starts: {type: array, items: {type: integer}, required: true}
                    vendor: {type: string, required: true}
                    wholeOnly: {type: boolean}
                    withheld: {type: string}
              cluster: {type: string}
              cpu: {type: integer, required: true}
              drained: {type: string}
              memory: {type: string, pattern: '^[0-9]+(\.[0-9]+)? ?[KkMmGgTtPp]i?[Bb]?$', maxLength: 32, required: true}
              name: {type: string, required: true}
              note: {type: string}
              os: {type: string}
              outsideMemoryMiB: {type: integer}
              outsideMilliCpu: {type: integer}
              revision: {type: integer}
              simulated: {type: boolean}
              troubles: {type: array, items: {type: string}}
              withheld: {type: string}
            required: true
          owners:
            type: array
            items:
              type: object
              fields:
                namespace: {type: string}
                pod: {type: string}
                project: {type: string}
                run: {type: string}
                user: {type: string}
          servedBy: {type: string, enum: [agent, other, none], required: true}
  Cluster InstanceType runrig.dev/v1alpha1:
    type: object
    rules: ['self.metadata.name.matches(''^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$'')']
    fields:
      spec:
        type: object
        rules: [has(self.flavor) == has(oldSelf.flavor) && (!has(self.flavor) || self.flavor == oldSelf.flavor), has(self.os) == has(oldSelf.os) && (!has(self.os) || self.os == oldSelf.os), has(self.arch) == has(oldSelf.arch) && (!has(self.arch) || self.arch == oldSelf.arch), has(self.unit) == has(oldSelf.unit) && (!has(self.unit) || self.unit == oldSelf.unit)]
        fields:
          arch: {type: string, enum: [amd64, arm64, ppc64le, s390x, riscv64], default: amd64}
          displayName: {type: string, maxLength: 64}
          flavor: {type: string, maxLength: 64, required: true}
          os: {type: string, enum: [linux], default: linux}
          state: {type: string, enum: [Active, Inactive], default: Active}
          unit:
            type: object
            fields:
              cpu: {type: integer, minimum: 1, maximum: 100000, required: true}
              memory: {type: string, pattern: '^[0-9]+(\.[0-9]+)? ?[KkMmGgTtPp]i?[Bb]?$', maxLength: 32, required: true}
              storage: {type: string, pattern: '^[0-9]+(\.[0-9]+)? ?[KkMmGgTtPp]i?[Bb]?$', default: 100Gi, maxLength: 32}
            required: true
        required: true
      status:
        type: object
        fields:
          accelerator: {type: string, required: true}
          capacity:
            type: object
            fields:
              cpu:
                type: object
                fields:
                  onceMaxRequest: {type: integer}
                  remaining: {type: integer}
              exclusive:
                type: object
                fields:
                  onceMaxRequest: {type: integer}
                  remaining: {type: integer}
              partitioned:
                type: object
                fields:
                  onceMaxRequest: {type: integer}
                  remaining: {type: integer}
              shared:
                type: object
                fields:
                  onceMaxRequest: {type: integer}
                  remaining: {type: integer}
              sliced:
                type: object
                fields:
                  onceMaxRequest: {type: integer}
                  remaining: {type: integer}
            required: true
          conditions:
            type: array
            items:
              type: object
              fields:
                lastTransitionTime: {type: string}
                message: {type: string}
                reason: {type: string, required: true}
                status: {type: string, enum: ['True', 'False'], required: true}
                type: {type: string, required: true}
          cpu: {type: string, required: true}
          limits:
            type: object
            fields:
              by: {type: string}
              compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
              memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
          phase: {type: string, enum: [Active, Inactive], required: true}
          profiles: {type: object, values: {type: integer}}
          simulated: {type: boolean}
          unit: {type: string, required: true}
  Cluster Policy runrig.dev/v1alpha1:
    type: object
    rules: [self.metadata.name == 'runrig']
    fields:
      spec:
        type: object
        default: {}
        fields:
          agent:
            type: object
            fields:
              enabled: {type: boolean, default: true}
              nodes: {type: string, enum: [all, labelled], default: all}
          buildSeccompProfile: {type: string}
          computeDomains: {type: boolean, default: true}
          dcgm:
            type: object
            fields:
              enabled: {type: boolean, default: false}
          defaultImage: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', default: 'python:3.12-slim'}
          derive: {type: boolean, default: true}
          drained: {type: object, values: {type: string, maxLength: 200}}
          driver:
            type: object
            fields:
              enabled: {type: boolean, default: false}
              kernelModuleConfig: {type: string, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', maxLength: 253}
              kernelModuleType: {type: string, enum: [auto, open, proprietary], default: auto}
              secretEnv: {type: string, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', maxLength: 253}
              version: {type: string, pattern: '^[0-9]{3}(\.[0-9]{1,3}){1,2}$', default: '580.126'}
          migManager:
            type: object
            fields:
              config:
                type: object
                fields:
                  default: {type: string, default: all-disabled, maxLength: 64}
                  name: {type: string, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', default: default-mig-parted-config, maxLength: 253}
              enabled: {type: boolean, default: false}
              strategy: {type: string, enum: [single, mixed], default: single}
          networkPolicies:
            type: object
            fields:
              allowedNamespaces: {type: array, items: {type: string}}
              enabled: {type: boolean, default: true}
              pods: {type: string, enum: [auto, all, instances], default: auto}
          nfsVolumes:
            type: object
            values:
              type: object
              fields:
                deleting: {type: boolean, default: false}
                export: {type: string, required: true}
          nodeLostAfter: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', default: 5m, maxLength: 32}
          nodeSelector: {type: object, values: {type: string}}
          outputGrace: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', default: 5m, maxLength: 32}
          queue:
            type: object
            fields:
              grace: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', default: 1m, maxLength: 32}
              halfLife: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', default: 7d, maxLength: 32}
              patience: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', default: 1d, maxLength: 32}
              placement: {type: string, enum: [pack, spread], default: pack}
              quotas:
                type: object
                values:
                  type: object
                  values:
                    type: object
                    fields:
                      guarantee: {type: number, default: 0, minimum: 0, maximum: 10000000}
                      limit: {type: number, minimum: 0, maximum: 10000000}
          storageClass: {type: string}
          tolerations:
            type: array
            items:
              type: object
              fields:
                effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                key: {type: string}
                operator: {type: string, enum: [Equal, Exists], default: Equal}
                value: {type: string}
          toolkit:
            type: object
            fields:
              enabled: {type: boolean, default: false}
              version: {type: string, pattern: '^v[0-9]{1,3}(\.[0-9]{1,3}){2}$', default: v1.19.1}
      status:
        type: object
        fields:
          agents: {type: string, required: true}
          components:
            type: array
            items:
              type: object
              fields:
                name: {type: string, required: true}
                ready: {type: integer, required: true}
                wanted: {type: integer, required: true}
          conditions:
            type: array
            items:
              type: object
              fields:
                lastTransitionTime: {type: string}
                message: {type: string}
                reason: {type: string, required: true}
                status: {type: string, enum: ['True', 'False'], required: true}
                type: {type: string, required: true}
          memory:
            type: object
            fields:
              at: {type: string, required: true}
              text: {type: string, required: true}
              tick: {type: integer, required: true}
          phase: {type: string, enum: [Ready, NotReady], required: true}
  Cluster Project runrig.dev/v1alpha1:
    type: object
    rules: ['self.metadata.name.matches(''^[a-z]([a-z0-9-]{0,54}[a-z0-9])?$'')']
    fields:
      spec:
        type: object
        default: {}
        fields:
          displayName: {type: string, maxLength: 64}
      status:
        type: object
        fields:
          conditions:
            type: array
            items:
              type: object
              fields:
                lastTransitionTime: {type: string}
                message: {type: string}
                reason: {type: string, required: true}
                status: {type: string, enum: ['True', 'False'], required: true}
                type: {type: string, required: true}
          namespace: {type: string, required: true}
          phase: {type: string, enum: [Ready, NotReady], required: true}
  Namespaced Workload runrig.dev/v1alpha1:
    type: object
    rules: ['self.metadata.name.matches(''^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$'')']
    fields:
      spec:
        type: object
        rules: ['(has(self.gpus) ? 1 : 0) + (has(self.shares) ? 1 : 0) + (has(self.slice) ? 1 : 0) + (has(self.partition) ? 1 : 0) + (has(self.cpus) ? 1 : 0) <= 1', '!has(self.compute) || has(self.slice)', '!has(self.nodes) || self.nodes == 1 || !(has(self.shares) || has(self.slice) || has(self.partition))', 'self.command[0] != ''''', '!has(oldSelf.stoppedBy) || has(self.stoppedBy)', has(self.type) == has(oldSelf.type) && (!has(self.type) || self.type == oldSelf.type), has(self.gpus) == has(oldSelf.gpus) && (!has(self.gpus) || self.gpus == oldSelf.gpus), has(self.shares) == has(oldSelf.shares) && (!has(self.shares) || self.shares == oldSelf.shares), has(self.slice) == has(oldSelf.slice) && (!has(self.slice) || self.slice == oldSelf.slice), has(self.compute) == has(oldSelf.compute) && (!has(self.compute) || self.compute == oldSelf.compute), has(self.partition) == has(oldSelf.partition) && (!has(self.partition) || self.partition == oldSelf.partition), has(self.cpus) == has(oldSelf.cpus) && (!has(self.cpus) || self.cpus == oldSelf.cpus), has(self.image) == has(oldSelf.image) && (!has(self.image) || self.image == oldSelf.image), has(self.time) == has(oldSelf.time) && (!has(self.time) || self.time == oldSelf.time), has(self.nodes) == has(oldSelf.nodes) && (!has(self.nodes) || self.nodes == oldSelf.nodes), has(self.retries) == has(oldSelf.retries) && (!has(self.retries) || self.retries == oldSelf.retries), has(self.env) == has(oldSelf.env) && (!has(self.env) || self.env == oldSelf.env), has(self.command) == has(oldSelf.command) && (!has(self.command) || self.command == oldSelf.command), has(self.user) == has(oldSelf.user) && (!has(self.user) || self.user == oldSelf.user), has(self.sweep) == has(oldSelf.sweep) && (!has(self.sweep) || self.sweep == oldSelf.sweep)]
        fields:
          command: {type: array, minItems: 1, items: {type: string, maxLength: 131071}, required: true}
          compute: {type: integer, minimum: 1, maximum: 100}
          cpus: {type: integer, minimum: 1, maximum: 100000}
          env: {type: object, maxProperties: 1000, values: {type: string}, rules: ['self.all(name, name.matches(''^[A-Za-z_][A-Za-z0-9_]*$''))']}
          gpus: {type: integer, minimum: 1, maximum: 100000}
          image: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$'}
          nodes: {type: integer, minimum: 1, maximum: 256}
          partition: {type: string, maxLength: 64}
          priority: {type: integer, minimum: -1000, maximum: 1000}
          retries: {type: integer, minimum: 0, maximum: 10}
          shares: {type: integer, minimum: 1, maximum: 100000}
          slice: {type: integer, minimum: 1, maximum: 100}
          stoppedBy: {type: string, maxLength: 64}
          sweep:
            type: object
            fields:
              count: {type: integer, minimum: 1, maximum: 10000, required: true}
              index: {type: integer, minimum: 0, maximum: 9999, required: true}
              most: {type: integer, minimum: 1}
              name: {type: string, maxLength: 63, required: true}
          time: {type: string, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', maxLength: 32}
          type: {type: string, maxLength: 64}
          user: {type: string, maxLength: 64}
        required: true
      status:
        type: object
        fields:
          attempts:
            type: array
            items:
              type: object
              fields:
                bound: {type: boolean}
                endedAt: {type: string}
                exitCode: {type: integer}
                image: {type: string}
                interruption:
                  type: object
                  fields:
                    cause: {type: string, enum: [preempted, fault, member], required: true}
                    exitCode: {type: integer}
                    message: {type: string, required: true}
                    until: {type: string, required: true}
                limits:
                  type: object
                  fields:
                    by: {type: string}
                    compute: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                    memory: {type: string, enum: [accounted, watched, weighted, cooperative, driver]}
                members:
                  type: array
                  items:
                    type: object
                    fields:
                      clique: {type: string}
                      grants:
                        type: array
                        items:
                          type: object
                          fields:
                            amount: {type: integer}
                            card: {type: string, required: true}
                            index: {type: integer, required: true}
                            memoryMiB: {type: integer}
                            partition: {type: string}
                            share: {type: number}
                            start: {type: integer}
                      node: {type: string, required: true}
                      simulated: {type: boolean}
                  required: true
                number: {type: integer, required: true}
                outcome: {type: string}
                overrun: {type: string}
                placedAt: {type: string, required: true}
                startedAt: {type: string}
                use:
                  type: object
                  fields:
                    cardMemoryMiB: {type: integer}
                    meanCards: {type: number}
                    peakMemoryMiB: {type: integer}
                    seconds: {type: number, required: true}
          conditions:
            type: array
            items:
              type: object
              fields:
                lastTransitionTime: {type: string}
                message: {type: string}
                reason: {type: string, required: true}
                status: {type: string, enum: ['True', 'False'], required: true}
                type: {type: string, required: true}
          demand:
            type: object
            fields:
              arch: {type: string, required: true}
              ask:
                type: object
                fields:
                  amount: {type: integer}
                  compute: {type: integer}
                  mode: {type: string, enum: [exclusive, shared, sliced, partitioned, cpu], required: true}
                  profile: {type: string}
                required: true
              flavor: {type: string, required: true}
              memory: {type: string, pattern: '^[0-9]+(\.[0-9]+)? ?[KkMmGgTtPp]i?[Bb]?$', maxLength: 32, required: true}
              milliCpu: {type: integer, required: true}
              os: {type: string, required: true}
              percent: {type: integer}
              reservedMilliCpu: {type: integer, required: true}
              type: {type: string, required: true}
          endedAt: {type: string}
          node: {type: string}
          phase: {type: string, enum: [Queued, Starting, Running, Succeeded, Failed, Stopped]}
          pod: {type: string}
          reason: {type: string}
          size: {type: string}
          ticks: {type: array, items: {type: integer}}
