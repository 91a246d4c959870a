# Generated from the model by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: projects.runrig.dev}
spec:
  group: runrig.dev
  names:
    categories: [runrig]
    kind: Project
    plural: projects
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - {jsonPath: .status.phase, name: Phase, priority: 0, type: string}
    - {jsonPath: .status.namespace, name: Namespace, priority: 0, type: string}
    - {jsonPath: ".status.conditions[?(@.type=='Ready')].message", name: Why, priority: 0, type: string}
    - {jsonPath: .metadata.creationTimestamp, name: Age, type: date}
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A project's workloads live in the namespace runrig-NAME, which outlives the project.
        properties:
          spec:
            default: {}
            description: A project's workloads live in the namespace runrig-NAME, which outlives the project.
            properties:
              displayName: {maxLength: 64, type: string}
            type: object
          status:
            properties:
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
              namespace: {type: string}
              phase:
                enum: [Ready, NotReady]
                type: string
            required: [phase, namespace]
            type: object
        type: object
        x-kubernetes-validations:
        - {message: 'a name has up to 56 lowercase letters, digits and inner hyphens, and starts with a letter', rule: "self.metadata.name.matches('^[a-z]([a-z0-9-]{0,54}[a-z0-9])?$')"}
    served: true
    storage: true
    subresources:
      status: {}
