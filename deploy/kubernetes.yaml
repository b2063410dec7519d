# A gateway, its standby, and a pod for each conversation's agent. docs/admins/kubernetes.md says more.
# Build the Dockerfile, push the image, and put its name in place of threadline:0.1.0, twice. Then:
#   kubectl apply --filename deploy/kubernetes.yaml
#   kubectl create secret generic threadline --namespace threadline \
#     --from-literal=DATABASE_URL=… --from-literal=TELEGRAM_BOT_TOKEN=… --from-literal=ANTHROPIC_API_KEY=…
apiVersion: v1
kind: Namespace
metadata:
  name: threadline
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
# The agents have a namespace of their own, so that the gateway's rights reach neither its secret nor its own pods.
apiVersion: v1
kind: Namespace
metadata:
  name: threadline-agents
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: threadline, namespace: threadline }
data:
  config.toml: |
    data_dir = "/home/node/data"

    [server]
    listen = "0.0.0.0:8787"

    [store]
    url = "${DATABASE_URL}"

    [providers.claude]
    env = { ANTHROPIC_API_KEY = "${ANTHROPIC_API_KEY}" }

    [providers.claude.kubernetes]
    image = "threadline:0.1.0"
    namespace = "threadline-agents"

    [channels.telegram]
    token = "${TELEGRAM_BOT_TOKEN}"
    allow = []
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: threadline, namespace: threadline }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: threadline, namespace: threadline-agents }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, create, delete] }
  - { apiGroups: [""], resources: [pods], verbs: [get, list, watch] }
  # A newer kubectl connects by WebSocket, which is a get.
  - { apiGroups: [""], resources: [pods/exec], verbs: [get, create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: threadline, namespace: threadline-agents }
subjects: [{ kind: ServiceAccount, name: threadline, namespace: threadline }]
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: threadline }
---
# Only the leader is ready, so this leads to it.
apiVersion: v1
kind: Service
metadata: { name: threadline, namespace: threadline }
spec:
  selector: { app.kubernetes.io/name: threadline }
  ports: [{ port: 8787 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: threadline, namespace: threadline }
spec:
  replicas: 2
  serviceName: threadline
  # A standby is never ready, and a start or an update in order would wait for that.
  podManagementPolicy: Parallel
  updateStrategy: { type: OnDelete }
  selector:
    matchLabels: { app.kubernetes.io/name: threadline }
  template:
    metadata:
      labels: { app.kubernetes.io/name: threadline }
    spec:
      serviceAccountName: threadline
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: threadline }
      containers:
        - name: gateway
          image: threadline:0.1.0
          env: [{ name: THREADLINE_CONFIG, value: /config/config.toml }]
          envFrom: [{ secretRef: { name: threadline } }]
          ports: [{ containerPort: 8787 }]
          readinessProbe: { httpGet: { path: /readyz, port: 8787 }, periodSeconds: 1, failureThreshold: 2 }
          livenessProbe: { httpGet: { path: /healthz, port: 8787 }, timeoutSeconds: 10, failureThreshold: 6 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /config }
            - { name: home, mountPath: /home/node }
      volumes:
        - { name: config, configMap: { name: threadline } }
        - { name: home, emptyDir: {} }
