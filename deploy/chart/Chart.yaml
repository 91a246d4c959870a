apiVersion: v2
name: runrig
description: Cards as pod resources, whole or divided, with instance types and a queue.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
