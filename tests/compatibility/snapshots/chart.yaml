takes:
  values.schema.json:
    type: object
    fields:
      global: {type: object}
      image:
        type: object
        fields:
          repository: {type: string}
          tag: {any: [{type: string}, {type: integer}]}
          pullPolicy: {enum: [Always, IfNotPresent, Never]}
          pullSecrets: {type: array, items: {type: string}}
      nodeSelector: {type: object}
      tolerations: {type: array}
      defaultImage: {type: string}
      buildSeccompProfile: {type: string, pattern: '^([^/].*)?$'}
      outputGrace: {type: string}
      nodeLostAfter: {type: string}
      storageClass: {type: string, pattern: '^[a-z0-9.-]*$'}
      networkPolicies:
        type: object
        fields:
          enabled: {type: boolean}
          pods: {enum: [auto, all, instances]}
          allowedNamespaces: {type: array, items: {type: string, pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'}}
      agent:
        type: object
        fields:
          enabled: {type: boolean}
          nodes: {enum: [all, labelled]}
          vendors: {type: array, items: {type: string}}
          interposer: {type: boolean}
          mpsPipes: {type: string}
          priorityClassName: {type: string}
          resources: {type: object}
      migManager:
        type: object
        fields:
          enabled: {type: boolean}
          strategy: {enum: [single, mixed]}
          config:
            type: object
            fields:
              default: {type: string, minLength: 1, maxLength: 63}
              name: {type: string}
              data: {type: object, values: {type: string}}
      driver:
        type: object
        fields:
          enabled: {type: boolean}
          repository: {type: string}
          image: {type: string}
          version: {pattern: '^[0-9]{3}(\.[0-9]{1,3}){1,2}$', any: [{type: string}, {type: number}]}
          kernelModuleType: {enum: [auto, open, proprietary]}
          kernelModuleConfig:
            type: object
            fields:
              name: {type: string}
          secretEnv: {type: string}
      toolkit:
        type: object
        fields:
          enabled: {type: boolean}
          repository: {type: string}
          image: {type: string}
          version: {type: string, pattern: '^v[0-9]{1,3}(\.[0-9]{1,3}){2}$'}
      metrics:
        type: object
        fields:
          enabled: {type: boolean}
          host: {type: string, pattern: '^[0-9a-fA-F.:]+$'}
          port: {type: integer, minimum: 1024, maximum: 65535}
          annotations: {type: boolean}
          counters: {type: object, values: {type: string}, keys: {enum: [name, text]}}
          serviceMonitor:
            type: object
            fields:
              enabled: {type: boolean}
              interval: {type: string, pattern: '^([0-9]+h)?([0-9]+m)?([0-9]+s)?$'}
              honorLabels: {type: boolean}
              labels: {type: object}
          rules:
            type: object
            fields:
              enabled: {type: boolean}
              labels: {type: object}
          dashboards:
            type: object
            fields:
              enabled: {type: boolean}
              namespace: {type: string}
              labels: {type: object}
      dcgm:
        type: object
        values: {type: string}
        keys: {enum: [enabled, image, version, exporterImage, exporterVersion]}
        fields:
          enabled: {type: boolean}
      operator:
        type: object
        fields:
          replicas: {type: integer, minimum: 0}
          nodeSelector: {type: object}
          tolerations: {type: array}
          priorityClassName: {type: string}
          resources: {type: object}
      server:
        type: object
        fields:
          enabled: {type: boolean}
          replicas: {type: integer, minimum: 0}
          host: {type: string, pattern: '^[a-z0-9.-]*$'}
          secret: {type: string}
          oidc: {type: object, values: {type: string}, keys: {enum: [issuer, clientId]}}
          ingress: {ref: ingress}
          ssh:
            type: object
            fields:
              type: {enum: [ClusterIP, NodePort, LoadBalancer]}
              port: {type: integer, minimum: 1, maximum: 65535}
              host: {type: string, pattern: '^[a-z0-9.-]*$'}
              annotations: {type: object, values: {type: string}}
          web:
            type: object
            fields:
              ports: {type: integer, minimum: 1, maximum: 500}
              domain: {type: string, pattern: '^[a-z0-9.-]*$'}
              url: {type: string, pattern: '^(https?://[^/]*[{]port[}][^/]*/?)?$'}
              tlsSecret: {type: string}
          trustedProxies: {type: string}
          logs: {ref: volume}
          data: {ref: volume}
          nodeSelector: {type: object}
          tolerations: {type: array}
          resources: {type: object}
      registry:
        type: object
        fields:
          enabled: {type: boolean}
          host: {type: string, pattern: '^[a-z0-9._:/-]*$'}
          buildImage: {type: string}
          image: {type: string}
          readOnly: {type: boolean}
          storage: {ref: volume}
          ingress: {ref: ingress}
          nodeSelector: {type: object}
          tolerations: {type: array}
          resources: {type: object}
      paths: {type: object, values: {type: string, pattern: ^/}, keys: {enum: [devicePlugins, podResources, cdi, containerdConfig, driverRoot, state]}}
      devicePlugin:
        type: object
        fields:
          config:
            type: object
            fields:
              name: {type: string}
              default: {type: string}
              data: {type: object, values: {type: string}}
      simulation:
        type: object
        fields:
          fleet: {type: string}
          captures: {type: object, values: {type: string}}
  values.yaml:
    fields:
      image:
        fields:
          repository: {}
          tag: {}
          pullPolicy: {}
          pullSecrets: {}
      nodeSelector: {}
      tolerations: {}
      defaultImage: {}
      buildSeccompProfile: {}
      outputGrace: {}
      nodeLostAfter: {}
      storageClass: {}
      networkPolicies:
        fields:
          enabled: {}
          pods: {}
          allowedNamespaces: {}
      agent:
        fields:
          enabled: {}
          nodes: {}
          vendors: {}
          interposer: {}
          mpsPipes: {}
          priorityClassName: {}
          resources:
            fields:
              requests:
                fields:
                  cpu: {}
                  memory: {}
      migManager:
        fields:
          enabled: {}
          strategy: {}
          config:
            fields:
              default: {}
              name: {}
              data: {}
      driver:
        fields:
          enabled: {}
          repository: {}
          image: {}
          version: {}
          kernelModuleType: {}
          kernelModuleConfig:
            fields:
              name: {}
          secretEnv: {}
      toolkit:
        fields:
          enabled: {}
          repository: {}
          image: {}
          version: {}
      metrics:
        fields:
          enabled: {}
          host: {}
          port: {}
          annotations: {}
          counters:
            fields:
              name: {}
              text: {}
          serviceMonitor:
            fields:
              enabled: {}
              interval: {}
              honorLabels: {}
              labels: {}
          rules:
            fields:
              enabled: {}
              labels: {}
          dashboards:
            fields:
              enabled: {}
              namespace: {}
              labels:
                fields:
                  grafana_dashboard: {}
      dcgm:
        fields:
          enabled: {}
          image: {}
          version: {}
          exporterImage: {}
          exporterVersion: {}
      operator:
        fields:
          replicas: {}
          nodeSelector: {}
          tolerations: {}
          priorityClassName: {}
          resources:
            fields:
              requests:
                fields:
                  cpu: {}
                  memory: {}
      server:
        fields:
          enabled: {}
          replicas: {}
          host: {}
          secret: {}
          oidc:
            fields:
              issuer: {}
              clientId: {}
          ingress:
            fields:
              enabled: {}
              className: {}
              annotations:
                fields:
                  nginx.ingress.kubernetes.io/proxy-body-size: {}
                  nginx.ingress.kubernetes.io/proxy-request-buffering: {}
              tlsSecret: {}
          ssh:
            fields:
              type: {}
              port: {}
              host: {}
              annotations: {}
          web:
            fields:
              ports: {}
              domain: {}
              url: {}
              tlsSecret: {}
          trustedProxies: {}
          logs:
            fields:
              existingClaim: {}
              storageClassName: {}
              size: {}
          data:
            fields:
              existingClaim: {}
              storageClassName: {}
              size: {}
          nodeSelector: {}
          tolerations: {}
          resources:
            fields:
              requests:
                fields:
                  cpu: {}
                  memory: {}
      registry:
        fields:
          enabled: {}
          host: {}
          buildImage: {}
          image: {}
          readOnly: {}
          storage:
            fields:
              existingClaim: {}
              storageClassName: {}
              size: {}
          ingress:
            fields:
              enabled: {}
              className: {}
              annotations:
                fields:
                  nginx.ingress.kubernetes.io/proxy-body-size: {}
                  nginx.ingress.kubernetes.io/proxy-request-buffering: {}
                  nginx.ingress.kubernetes.io/proxy-read-timeout: {}
              tlsSecret: {}
          nodeSelector: {}
          tolerations: {}
          resources:
            fields:
              requests:
                fields:
                  cpu: {}
                  memory: {}
      paths:
        fields:
          devicePlugins: {}
          podResources: {}
          cdi: {}
          containerdConfig: {}
          driverRoot: {}
          state: {}
      devicePlugin:
        fields:
          config:
            fields:
              name: {}
              data: {}
              default: {}
      simulation:
        fields:
          fleet: {}
          captures: {}
shapes:
  ingress:
    type: object
    fields:
      enabled: {type: boolean}
      className: {type: string}
      annotations: {type: object, values: {type: string}}
      tlsSecret: {type: string}
  volume: {type: object, values: {type: string}, keys: {enum: [existingClaim, storageClassName, size]}}
