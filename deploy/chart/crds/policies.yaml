# Generated from the model by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: policies.runrig.dev}
spec:
  group: runrig.dev
  names:
    categories: [runrig]
    kind: Policy
    plural: policies
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - {jsonPath: .status.phase, name: Phase, priority: 0, type: string}
    - {jsonPath: .status.agents, name: Agents, priority: 0, type: string}
    - {jsonPath: ".status.conditions[?(@.type=='Ready')].message", name: Why, priority: 0, type: string}
    - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A cluster's settings. runrig uses the nodes that match `nodeSelector` and whose taints it tolerates.
        properties:
          spec:
            default: {}
            description: A cluster's settings. runrig uses the nodes that match `nodeSelector` and whose taints it tolerates.
            properties:
              agent:
                description: It runs on `all` nodes but runrig.dev/agent=false, or on those `labelled` runrig.dev/agent=true.
                properties:
                  enabled: {default: true, type: boolean}
                  nodes:
                    default: all
                    enum: [all, labelled]
                    type: string
                type: object
              buildSeccompProfile: {type: string}
              computeDomains: {default: true, type: boolean}
              dcgm:
                description: While it is enabled, NVIDIA's host engine and exporter publish the DCGM_ series, and no agent does.
                properties:
                  enabled: {default: false, type: boolean}
                type: object
              defaultImage: {default: python:3.12-slim, pattern: '^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$', type: string}
              derive: {default: true, type: boolean}
              drained:
                additionalProperties: {maxLength: 200, type: string}
                type: object
              driver:
                description: While it is enabled, nodes with cards and no driver of their own run NVIDIA's driver image.
                properties:
                  enabled: {default: false, type: boolean}
                  kernelModuleConfig: {maxLength: 253, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', type: string}
                  kernelModuleType:
                    default: auto
                    enum: [auto, open, proprietary]
                    type: string
                  secretEnv: {maxLength: 253, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', type: string}
                  version: {default: '580.126', pattern: '^[0-9]{3}(\.[0-9]{1,3}){1,2}$', type: string}
                type: object
              migManager:
                description: While it is enabled, each node has the MIG layout that its label nvidia.com/mig.config names.
                properties:
                  config:
                    description: A ConfigMap with a mig-parted file as its key config.yaml, and the layout of nodes with no label.
                    properties:
                      default: {default: all-disabled, maxLength: 64, type: string}
                      name: {default: default-mig-parted-config, maxLength: 253, pattern: '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$', type: string}
                    type: object
                  enabled: {default: false, type: boolean}
                  strategy:
                    default: single
                    enum: [single, mixed]
                    type: string
                type: object
              networkPolicies:
                description: Which pods of a project take connections only from its own, and from `allowedNamespaces`. `auto` is `all` in a namespace that was made with such a policy, and `instances` in an older one.
                properties:
                  allowedNamespaces:
                    items: {type: string}
                    type: array
                  enabled: {default: true, type: boolean}
                  pods:
                    default: auto
                    enum: [auto, all, instances]
                    type: string
                type: object
              nfsVolumes:
                additionalProperties:
                  description: A folder of an export, given as HOST:/PATH. Its key, NAMESPACE.DISK, is the folder's name.
                  properties:
                    deleting: {default: false, type: boolean}
                    export: {type: string}
                  required: [export]
                  type: object
                type: object
              nodeLostAfter: {default: 5m, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
              nodeSelector:
                additionalProperties: {type: string}
                type: object
              outputGrace: {default: 5m, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
              queue:
                description: '`quotas` are by project and then by flavor. Preempted work has `grace` to save its state. Past use counts half after each `halfLife`. A run that has been the oldest for `patience` goes first.'
                properties:
                  grace: {default: 1m, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
                  halfLife: {default: 7d, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
                  patience: {default: 1d, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?[dhms])+$', type: string}
                  placement:
                    default: pack
                    enum: [pack, spread]
                    type: string
                  quotas:
                    additionalProperties:
                      additionalProperties:
                        description: A project may take back its `guarantee` from those who borrow it, and never holds over its `limit`.
                        properties:
                          guarantee: {default: 0, maximum: 10000000, minimum: 0, type: number}
                          limit: {maximum: 10000000, minimum: 0, type: number}
                        type: object
                      type: object
                    type: object
                type: object
              storageClass: {type: string}
              tolerations:
                items:
                  properties:
                    effect:
                      enum: [NoSchedule, PreferNoSchedule, NoExecute]
                      type: string
                    key: {type: string}
                    operator:
                      default: Equal
                      enum: [Equal, Exists]
                      type: string
                    value: {type: string}
                  type: object
                type: array
              toolkit:
                description: While it is enabled, nodes with cards get the Container Toolkit's CDI hook.
                properties:
                  enabled: {default: false, type: boolean}
                  version: {default: v1.19.1, pattern: '^v[0-9]{1,3}(\.[0-9]{1,3}){2}$', type: string}
                type: object
            type: object
          status:
            properties:
              agents: {type: string}
              components:
                items:
                  properties:
                    name: {type: string}
                    ready: {type: integer}
                    wanted: {type: integer}
                  required: [name, wanted, ready]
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
              memory:
                description: The scheduler's memory as JSON. It holds what Workloads' `ticks` mark with up to this `tick`.
                properties:
                  at: {type: string}
                  text: {type: string}
                  tick: {type: integer}
                required: [tick, at, text]
                type: object
              phase:
                enum: [Ready, NotReady]
                type: string
            required: [phase, agents]
            type: object
        type: object
        x-kubernetes-validations:
        - {message: the one Policy is named runrig, rule: self.metadata.name == 'runrig'}
    served: true
    storage: true
    subresources:
      status: {}
