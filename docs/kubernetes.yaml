# The gateway, and a pod for its agent. Both use the image that the Dockerfile builds; the gateway's also needs kubectl:
#   COPY --from=<an image that has it> /bin/kubectl /usr/local/bin/
# Make the secret first:
#   kubectl create secret generic threadline --from-literal=TELEGRAM_TOKEN=… --from-literal=ANTHROPIC_API_KEY=…
# For more agents, raise their replicas, and add a provider and a resource name for each pod.
apiVersion: v1
kind: ConfigMap
metadata: { name: threadline }
data:
  config.toml: |
    data_dir = "/home/node/data"

    [server]
    listen = "0.0.0.0:8787"

    [providers.claude]
    launcher = ["kubectl", "exec", "-i", "agent-0", "--"]
    workspace = "/home/node/work"
    env = { ANTHROPIC_API_KEY = "${ANTHROPIC_API_KEY}" }

    [channels.telegram]
    token = "${TELEGRAM_TOKEN}"
    allow = []
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: threadline }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: threadline }
rules:
  - apiGroups: [""]
    resources: [pods, pods/exec]
    resourceNames: [agent-0]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: threadline }
subjects: [{ kind: ServiceAccount, name: threadline }]
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: threadline }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: threadline }
spec:
  replicas: 1 # One process opens the store.
  serviceName: threadline
  selector: { matchLabels: { app: threadline } }
  template:
    metadata: { labels: { app: threadline } }
    spec:
      serviceAccountName: threadline
      securityContext: { runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: gateway
          image: threadline
          args: [--config, /config/config.toml]
          envFrom: [{ secretRef: { name: threadline } }]
          livenessProbe: { httpGet: { path: /healthz, port: 8787 }, timeoutSeconds: 10 }
          volumeMounts: [{ name: config, mountPath: /config }, { name: home, mountPath: /home/node }]
      volumes: [{ name: config, configMap: { name: threadline } }]
  volumeClaimTemplates:
    - metadata: { name: home }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 5Gi } } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: agent }
spec:
  replicas: 1
  serviceName: agent
  selector: { matchLabels: { app: agent } }
  template:
    metadata: { labels: { app: agent } }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: agent
          image: threadline
          command: [tini, --, sleep, infinity]
          resources: { requests: { cpu: "1", memory: 2Gi } }
          volumeMounts: [{ name: home, mountPath: /home/node }]
  volumeClaimTemplates:
    - metadata: { name: home }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
