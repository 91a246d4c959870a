- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Policy
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: runrig
      resourceVersion: '1'
      uid: runrig
    spec:
      derive: true
      migManager:
        enabled: true
        strategy: mixed
    status:
      agents: 1/1
      components:
      - name: agent
        ready: 1
        wanted: 1
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      phase: Ready
  read:
    spec:
      agent:
        enabled: true
        nodes: all
      dcgm:
        enabled: false
      defaultImage: python:3.12-slim
      derive: true
      drained: {}
      driver:
        enabled: false
        kernelModuleType: auto
        version: '580.126'
      migManager:
        config:
          default: all-disabled
          name: default-mig-parted-config
        enabled: true
        strategy: mixed
      networkPolicies:
        allowedNamespaces: []
        enabled: true
        pods: auto
      nfsVolumes: {}
      nodeLostAfter: 5m
      nodeSelector: {}
      outputGrace: 5m
      tolerations: []
      toolkit:
        enabled: false
        version: v1.19.1
    status:
      agents: 1/1
      components:
      - name: agent
        ready: 1
        wanted: 1
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      phase: Ready
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Devices
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: a
      resourceVersion: '1'
      uid: a
    spec:
      cards:
      - healthy: true
        id: a0
        index: 0
        memoryMiB: 46068
        migPending: false
        model: NVIDIA L40S
        partitions: []
        processes: []
        profiles: []
        simulated: false
        variants: []
        vendor: nvidia
        wholeOnly: false
      - healthy: true
        id: a1
        index: 1
        memoryMiB: 46068
        migPending: false
        model: NVIDIA L40S
        partitions: []
        processes: []
        profiles: []
        simulated: false
        variants: []
        vendor: nvidia
        wholeOnly: false
      driver:
        cardsOnBus: 0
        ownDriver: false
        proven: 0
        released: false
      holdings: []
      labels: {}
      leavesDcgm: false
      simulated: false
    status:
      cards: 2 x NVIDIA-L40S
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      dcgm: false
      node:
        arch: amd64
        cards:
        - healthy: true
          id: a0
          index: 0
          memoryMiB: 46068
          migPending: false
          model: NVIDIA L40S
          partitions: []
          processes: []
          profiles: []
          simulated: false
          variants: []
          vendor: nvidia
          wholeOnly: false
        - healthy: true
          id: a1
          index: 1
          memoryMiB: 46068
          migPending: false
          model: NVIDIA L40S
          partitions: []
          processes: []
          profiles: []
          simulated: false
          variants: []
          vendor: nvidia
          wholeOnly: false
        cluster: local
        cpu: 64
        memory: 1024Gi
        name: a
        os: linux
        outsideMemoryMiB: 0
        outsideMilliCpu: 0
        revision: 0
        simulated: false
        troubles: []
      owners:
      - namespace: runrig-fields
        pod: sliced-3a9ed5a1
        project: fields
        run: sliced
        user: runrig-fields
      - namespace: runrig-fields
        pod: sent-a2b909f8
        project: fields
        run: sent
        user: ann
      servedBy: agent
  read:
    spec:
      cards:
      - healthy: true
        id: a0
        index: 0
        memoryMiB: 46068
        migPending: false
        model: NVIDIA L40S
        partitions: []
        processes: []
        profiles: []
        simulated: false
        variants: []
        vendor: nvidia
        wholeOnly: false
      - healthy: true
        id: a1
        index: 1
        memoryMiB: 46068
        migPending: false
        model: NVIDIA L40S
        partitions: []
        processes: []
        profiles: []
        simulated: false
        variants: []
        vendor: nvidia
        wholeOnly: false
      driver:
        cardsOnBus: 0
        ownDriver: false
        proven: 0
        released: false
      holdings: []
      labels: {}
      leavesDcgm: false
      simulated: false
    status:
      cards: 2 x NVIDIA-L40S
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      dcgm: false
      node:
        arch: amd64
        cards:
        - healthy: true
          id: a0
          index: 0
          memoryMiB: 46068
          migPending: false
          model: NVIDIA L40S
          partitions: []
          processes: []
          profiles: []
          simulated: false
          variants: []
          vendor: nvidia
          wholeOnly: false
        - healthy: true
          id: a1
          index: 1
          memoryMiB: 46068
          migPending: false
          model: NVIDIA L40S
          partitions: []
          processes: []
          profiles: []
          simulated: false
          variants: []
          vendor: nvidia
          wholeOnly: false
        cluster: local
        cpu: 64
        memory: 1024Gi
        name: a
        os: linux
        outsideMemoryMiB: 0
        outsideMilliCpu: 0
        revision: 0
        simulated: false
        troubles: []
      owners:
      - namespace: runrig-fields
        pod: sliced-3a9ed5a1
        project: fields
        run: sliced
        user: runrig-fields
      - namespace: runrig-fields
        pod: sent-a2b909f8
        project: fields
        run: sent
        user: ann
      servedBy: agent
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: InstanceType
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: lean
      resourceVersion: '1'
      uid: lean
    spec:
      displayName: Lean
      flavor: NVIDIA-L40S
      unit:
        cpu: 4
        memory: 32Gi
    status:
      accelerator: 0/0 0/0 70/70 0/0
      capacity:
        cpu:
          onceMaxRequest: 0
          remaining: 0
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 70
          remaining: 70
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 0/0
      limits:
        compute: accounted
        memory: accounted
      phase: Active
      profiles: {}
      simulated: false
      unit: 4/32Gi/100Gi
  read:
    spec:
      arch: amd64
      displayName: Lean
      flavor: NVIDIA-L40S
      os: linux
      state: Active
      unit:
        cpu: 4
        memory: 32Gi
        storage: 100Gi
    status:
      accelerator: 0/0 0/0 70/70 0/0
      capacity:
        cpu:
          onceMaxRequest: 0
          remaining: 0
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 70
          remaining: 70
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 0/0
      limits:
        compute: accounted
        memory: accounted
      phase: Active
      profiles: {}
      simulated: false
      unit: 4/32Gi/100Gi
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: InstanceType
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      labels:
        runrig.dev/derived: 'true'
      name: cpu-only-linux-amd64
      resourceVersion: '1'
      uid: cpu-only-linux-amd64
    spec:
      arch: amd64
      flavor: CPU-only
      os: linux
      state: Active
      unit:
        cpu: 1
        memory: 2Gi
        storage: 100Gi
    status:
      accelerator: 0/0 0/0 0/0 0/0
      capacity:
        cpu:
          onceMaxRequest: 59
          remaining: 59
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 0
          remaining: 0
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 59/59
      phase: Active
      profiles: {}
      simulated: false
      unit: 1/2Gi/100Gi
  read:
    spec:
      arch: amd64
      flavor: CPU-only
      os: linux
      state: Active
      unit:
        cpu: 1
        memory: 2Gi
        storage: 100Gi
    status:
      accelerator: 0/0 0/0 0/0 0/0
      capacity:
        cpu:
          onceMaxRequest: 59
          remaining: 59
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 0
          remaining: 0
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 59/59
      phase: Active
      profiles: {}
      simulated: false
      unit: 1/2Gi/100Gi
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: InstanceType
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      labels:
        runrig.dev/derived: 'true'
      name: nvidia-l40s-linux-amd64
      resourceVersion: '1'
      uid: nvidia-l40s-linux-amd64
    spec:
      arch: amd64
      flavor: NVIDIA-L40S
      os: linux
      state: Active
      unit:
        cpu: 12
        memory: 128Gi
        storage: 100Gi
    status:
      accelerator: 0/0 0/0 70/70 0/0
      capacity:
        cpu:
          onceMaxRequest: 0
          remaining: 0
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 70
          remaining: 70
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 0/0
      limits:
        compute: accounted
        memory: accounted
      phase: Active
      profiles: {}
      simulated: false
      unit: 12/128Gi/100Gi
  read:
    spec:
      arch: amd64
      flavor: NVIDIA-L40S
      os: linux
      state: Active
      unit:
        cpu: 12
        memory: 128Gi
        storage: 100Gi
    status:
      accelerator: 0/0 0/0 70/70 0/0
      capacity:
        cpu:
          onceMaxRequest: 0
          remaining: 0
        exclusive:
          onceMaxRequest: 0
          remaining: 0
        partitioned:
          onceMaxRequest: 0
          remaining: 0
        shared:
          onceMaxRequest: 0
          remaining: 0
        sliced:
          onceMaxRequest: 70
          remaining: 70
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      cpu: 0/0
      limits:
        compute: accounted
        memory: accounted
      phase: Active
      profiles: {}
      simulated: false
      unit: 12/128Gi/100Gi
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Project
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: fields
      resourceVersion: '1'
      uid: fields
    spec: {}
    status:
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      namespace: runrig-fields
      phase: Ready
  read:
    spec: {}
    status:
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Ready
        status: 'True'
        type: Ready
      namespace: runrig-fields
      phase: Ready
    workload: null
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Workload
    metadata:
      annotations:
        runrig.dev/created: '2026-12-30T02:35:18.718624+00:00'
        runrig.dev/demand: '{"type":"lean","flavor":"NVIDIA-L40S","os":"linux","arch":"amd64","ask":{"mode":"exclusive","amount":1,"compute":null,"profile":null},"milliCpu":4000,"reservedMilliCpu":4000,"memory":"32Gi"}'
        runrig.dev/from-server: '{}'
      creationTimestamp: '2026-01-01T00:00:00Z'
      labels:
        runrig.dev/server: server
      name: sent
      namespace: runrig-fields
      resourceVersion: '1'
      uid: sent
    spec:
      command:
      - train
      env:
        A: b
      gpus: 1
      time: 2h
      type: lean
      user: ann
    status:
      attempts:
      - bound: false
        members:
        - grants:
          - amount: 1
            card: a1
            index: 1
            memoryMiB: 46068
          node: a
          simulated: false
        number: 1
        placedAt: '2026-12-30T02:35:18.772448Z'
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Scheduled
        status: 'True'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 1
          mode: exclusive
        flavor: NVIDIA-L40S
        memory: 32Gi
        milliCpu: 4000
        os: linux
        reservedMilliCpu: 4000
        type: lean
      node: a
      phase: Starting
      pod: sent-a2b909f8
      reason: being launched
      size: 1 whole card
  read:
    spec:
      command:
      - train
      env:
        A: b
      gpus: 1
      time: 2h
      type: lean
      user: ann
    status:
      attempts:
      - bound: false
        members:
        - grants:
          - amount: 1
            card: a1
            index: 1
            memoryMiB: 46068
          node: a
          simulated: false
        number: 1
        placedAt: '2026-12-30T02:35:18.772448Z'
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Scheduled
        status: 'True'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 1
          mode: exclusive
        flavor: NVIDIA-L40S
        memory: 32Gi
        milliCpu: 4000
        os: linux
        reservedMilliCpu: 4000
        type: lean
      node: a
      phase: Starting
      pod: sent-a2b909f8
      reason: being launched
      size: 1 whole card
    workload:
      createdAt: '2026-01-01T00:00:00Z'
      name: sent
      project: fields
      revision: 0
      spec:
        ask:
          amount: 1
          mode: exclusive
        builds: false
        carriage:
          files: false
          login: false
          variables: false
        command:
        - train
        confined: false
        env:
          A: b
        origin:
          environment: {}
          umask: 18
        provenance:
          inputs: []
          parameters: {}
          secrets: []
        time: 2h
        type: lean
        user: ann
      status:
        attempts:
        - bound: false
          members:
          - grants:
            - amount: 1
              card: a1
              index: 1
              memoryMiB: 46068
            node: a
            simulated: false
          number: 1
          placedAt: '2026-12-30T02:35:18.772448Z'
        demand:
          arch: amd64
          ask:
            amount: 1
            mode: exclusive
          flavor: NVIDIA-L40S
          memory: 32Gi
          milliCpu: 4000
          os: linux
          reservedMilliCpu: 4000
          type: lean
        phase: Starting
        reason: being launched
      uid: sent
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Workload
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: sliced
      namespace: runrig-fields
      resourceVersion: '1'
      uid: sliced
    spec:
      command:
      - python
      - -V
      image: python:3.12-slim
      slice: 30
      type: lean
    status:
      attempts:
      - bound: false
        members:
        - grants:
          - amount: 30
            card: a0
            index: 0
            memoryMiB: 13820
          node: a
          simulated: false
        number: 1
        placedAt: '2026-12-30T02:35:18.772448Z'
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Scheduled
        status: 'True'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 30
          compute: 30
          mode: sliced
        flavor: NVIDIA-L40S
        memory: 9830Mi
        milliCpu: 1000
        os: linux
        reservedMilliCpu: 1000
        type: lean
      node: a
      phase: Starting
      pod: sliced-3a9ed5a1
      reason: being launched
      size: 30% slice
  read:
    spec:
      command:
      - python
      - -V
      env: {}
      image: python:3.12-slim
      slice: 30
      type: lean
    status:
      attempts:
      - bound: false
        members:
        - grants:
          - amount: 30
            card: a0
            index: 0
            memoryMiB: 13820
          node: a
          simulated: false
        number: 1
        placedAt: '2026-12-30T02:35:18.772448Z'
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Scheduled
        status: 'True'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 30
          compute: 30
          mode: sliced
        flavor: NVIDIA-L40S
        memory: 9830Mi
        milliCpu: 1000
        os: linux
        reservedMilliCpu: 1000
        type: lean
      node: a
      phase: Starting
      pod: sliced-3a9ed5a1
      reason: being launched
      size: 30% slice
    workload:
      createdAt: '2026-01-01T00:00:00Z'
      name: sliced
      project: fields
      revision: 0
      spec:
        ask:
          amount: 30
          compute: 30
          mode: sliced
        builds: false
        carriage:
          files: false
          login: false
          variables: false
        command:
        - python
        - -V
        confined: false
        env: {}
        image: python:3.12-slim
        origin:
          environment: {}
          umask: 18
        provenance:
          inputs: []
          parameters: {}
          secrets: []
        type: lean
        user: runrig-fields
      status:
        attempts:
        - bound: false
          members:
          - grants:
            - amount: 30
              card: a0
              index: 0
              memoryMiB: 13820
            node: a
            simulated: false
          number: 1
          placedAt: '2026-12-30T02:35:18.772448Z'
        demand:
          arch: amd64
          ask:
            amount: 30
            compute: 30
            mode: sliced
          flavor: NVIDIA-L40S
          memory: 9830Mi
          milliCpu: 1000
          os: linux
          reservedMilliCpu: 1000
          type: lean
        phase: Starting
        reason: being launched
      uid: sliced
- document:
    apiVersion: runrig.dev/v1alpha1
    kind: Workload
    metadata:
      creationTimestamp: '2026-01-01T00:00:00Z'
      name: waiting
      namespace: runrig-fields
      resourceVersion: '1'
      uid: waiting
    spec:
      command:
      - python
      - -V
      gpus: 2
      image: python:3.12-slim
      type: lean
    status:
      attempts: []
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: 'waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)'
        reason: Waiting
        status: 'False'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 2
          mode: exclusive
        flavor: NVIDIA-L40S
        memory: 64Gi
        milliCpu: 8000
        os: linux
        reservedMilliCpu: 8000
        type: lean
      phase: Queued
      reason: 'waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)'
      size: 2 whole cards
  read:
    spec:
      command:
      - python
      - -V
      env: {}
      gpus: 2
      image: python:3.12-slim
      type: lean
    status:
      attempts: []
      conditions:
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: ''
        reason: Admitted
        status: 'True'
        type: Admitted
      - lastTransitionTime: '2026-12-30T02:35:18Z'
        message: 'waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)'
        reason: Waiting
        status: 'False'
        type: Scheduled
      demand:
        arch: amd64
        ask:
          amount: 2
          mode: exclusive
        flavor: NVIDIA-L40S
        memory: 64Gi
        milliCpu: 8000
        os: linux
        reservedMilliCpu: 8000
        type: lean
      phase: Queued
      reason: 'waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)'
      size: 2 whole cards
    workload:
      createdAt: '2026-01-01T00:00:00Z'
      name: waiting
      project: fields
      revision: 0
      spec:
        ask:
          amount: 2
          mode: exclusive
        builds: false
        carriage:
          files: false
          login: false
          variables: false
        command:
        - python
        - -V
        confined: false
        env: {}
        image: python:3.12-slim
        origin:
          environment: {}
          umask: 18
        provenance:
          inputs: []
          parameters: {}
          secrets: []
        type: lean
        user: runrig-fields
      status:
        attempts: []
        demand:
          arch: amd64
          ask:
            amount: 2
            mode: exclusive
          flavor: NVIDIA-L40S
          memory: 64Gi
          milliCpu: 8000
          os: linux
          reservedMilliCpu: 8000
          type: lean
        phase: Queued
        reason: 'waiting for 2 whole cards of NVIDIA-L40S: no card is free (2 of 2 in use by other runs)'
      uid: waiting
