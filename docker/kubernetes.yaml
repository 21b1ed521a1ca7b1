# Three coordinators, with tokens and mutual TLS. docs/deployment.md makes the secret "tenon" that they need.
apiVersion: v1
kind: Service
metadata:
  name: tenon
  labels: {app.kubernetes.io/name: tenon}
spec:
  clusterIP: None
  # Members must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tenon}
  ports:
    - {name: clients, port: 7420}
    - {name: peers, port: 7421}
    - {name: admin, port: 7422}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenon
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tenon}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tenon
spec:
  serviceName: tenon
  replicas: 3
  # A cluster is founded only when all of its members are up. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: tenon}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenon}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tenon}
      containers:
        - name: tenon
          # Push docker/Dockerfile's image to your registry, and name it here.
          image: registry.example.com/tenon:0.1.0
          args: [server]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: TENON_ADVERTISE
              value: $(POD).tenon.$(NAMESPACE).svc:7420
            - name: TENON_PEERS
              value: tenon-0.tenon.$(NAMESPACE).svc:7420,tenon-1.tenon.$(NAMESPACE).svc:7420,tenon-2.tenon.$(NAMESPACE).svc:7420
            - {name: TENON_CLIENT_TOKEN_FILE, value: /etc/tenon/client-token}
            - {name: TENON_OPERATOR_TOKEN_FILE, value: /etc/tenon/operator-token}
            - {name: TENON_TLS_CERT, value: /etc/tenon/tls.crt}
            - {name: TENON_TLS_KEY, value: /etc/tenon/tls.key}
            - {name: TENON_TLS_PEER_CA, value: /etc/tenon/ca.crt}
            # For: kubectl exec tenon-0 -- tenon tx list
            - {name: TENON_TLS_CA, value: /etc/tenon/ca.crt}
          ports:
            - {name: clients, containerPort: 7420}
            - {name: peers, containerPort: 7421}
            - {name: admin, containerPort: 7422}
          startupProbe:
            httpGet: {path: /health/live, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: admin, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          # Half is heap, which sets how much unfinished work the cluster takes; see "Memory" in docs/cluster.md.
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/tenon}
            - {name: secrets, mountPath: /etc/tenon, readOnly: true}
            # RocksDB unpacks its native library here.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: tenon, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
