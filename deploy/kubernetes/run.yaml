# Written by deploy/generate.py, from: marlctl k8s render --name example --algo qicm --map 3m --engine embedded
# example | engine: embedded simulator (not StarCraft II) | signed reward | cpu, float32
apiVersion: v1
kind: ConfigMap
metadata:
  name: example-settings
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
immutable: true
data:
  settings.yaml: |
    algo: qicm
    preset: default
    seed: 1
    steps: 2000000
    init_from: null
    env:
      task: 3m
      engine: embedded
      timeout_seconds: 60.0
      reward: signed
    policy:
      hidden_size: 64
    exploration:
      start: 1.0
      end: 0.05
      anneal_steps: 100000
    collection:
      episodes_per_round: 8
      episodes_per_ticket: null
      lag: 2
    replay:
      episodes: 5000
      steps: null
      batch_episodes: 128
      alpha: 0.6
      beta_start: 0.4
      beta_anneal_steps: 2000000
      dtype: float16
      max_bytes: null
    q:
      gamma: 0.99
      td_lambda: 0.8
      lr: 0.001
      max_grad_norm: 10.0
      target_interval_episodes: 200
      cooldown_start: null
    mixer:
      context: attention
      embed_size: 32
      hypernet_size: 64
    attention:
      heads: 2
      head_size: 32
      projection_layers: 1
      mask_self: true
    learner:
      device: cpu
      precision: float32
      threads: null
      checkpoint_seconds: 120.0
    eval:
      interval: 10000
      episodes: 32
      episodes_per_ticket: null
      keep_interval: 250000
    tracking:
      tensorboard: false
      wandb_project: null
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: example-replay
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: "2Gi"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: example-learner
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: "2Gi"
---
apiVersion: v1
kind: Service
metadata:
  name: example-replay
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  selector:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
    app.kubernetes.io/component: replay
  ports:
  - name: hub
    port: 5555
  publishNotReadyAddresses: true
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: example-pods
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: marlctl
      app.kubernetes.io/instance: example
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
    ports:
    - port: 9100
  egress:
  - to:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: marlctl
          app.kubernetes.io/instance: example
          app.kubernetes.io/component: replay
    ports:
    - port: 5555
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: example-hub
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: marlctl
      app.kubernetes.io/instance: example
      app.kubernetes.io/component: replay
  policyTypes:
  - Ingress
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: marlctl
          app.kubernetes.io/instance: example
    ports:
    - port: 5555
---
apiVersion: batch/v1
kind: Job
metadata:
  name: example-actor
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  parallelism: 1
  backoffLimit: 200
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - type: DisruptionTarget
        status: 'True'
    - action: FailJob
      onExitCodes:
        operator: In
        values:
        - 2
  template:
    metadata:
      labels:
        app.kubernetes.io/name: marlctl
        app.kubernetes.io/instance: example
        app.kubernetes.io/component: actor
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: actor
        args:
        - serve
        - actor
        - --hub=tcp://example-replay:5555
        - --keys=/keys
        - --metrics-host=0.0.0.0
        - --metrics-port=9100
        env:
        - name: HOME
          value: /tmp
        - name: NUMBA_CACHE_DIR
          value: /tmp/numba
        - name: MPLCONFIGDIR
          value: /tmp/matplotlib
        ports:
        - name: metrics
          containerPort: 9100
        resources:
          requests:
            cpu: "1"
            memory: "1Gi"
        startupProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 30
          failureThreshold: 4
        terminationMessagePolicy: FallbackToLogsOnError
        image: marlctl:local
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: keys
          mountPath: /keys
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      volumes:
      - name: tmp
        emptyDir: {}
      - name: keys
        secret:
          secretName: example-keys
          defaultMode: 288
          items:
          - key: hub.key
            path: hub.key
          - key: client.key_secret
            path: client.key_secret
---
apiVersion: batch/v1
kind: Job
metadata:
  name: example-replay
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  completions: 1
  backoffLimit: 20
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - type: DisruptionTarget
        status: 'True'
    - action: FailJob
      onExitCodes:
        operator: In
        values:
        - 1
        - 2
  template:
    metadata:
      labels:
        app.kubernetes.io/name: marlctl
        app.kubernetes.io/instance: example
        app.kubernetes.io/component: replay
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: replay
        args:
        - serve
        - replay
        - --hub=tcp://0.0.0.0:5555
        - --keys=/keys
        - --metrics-host=0.0.0.0
        - --metrics-port=9100
        - --run-dir=/data/run
        - --linger=900
        env:
        - name: HOME
          value: /tmp
        - name: NUMBA_CACHE_DIR
          value: /tmp/numba
        - name: MPLCONFIGDIR
          value: /tmp/matplotlib
        ports:
        - name: metrics
          containerPort: 9100
        - name: hub
          containerPort: 5555
        resources:
          requests:
            cpu: "1"
            memory: "2Gi"
          limits:
            memory: "2Gi"
        startupProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 30
          failureThreshold: 4
        terminationMessagePolicy: FallbackToLogsOnError
        image: marlctl:local
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: keys
          mountPath: /keys
        - name: data
          mountPath: /data
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      volumes:
      - name: tmp
        emptyDir: {}
      - name: keys
        secret:
          secretName: example-keys
          defaultMode: 288
          items:
          - key: hub.key_secret
            path: hub.key_secret
          - key: client.key
            path: client.key
      - name: data
        persistentVolumeClaim:
          claimName: example-replay
      terminationGracePeriodSeconds: 62
---
apiVersion: batch/v1
kind: Job
metadata:
  name: example-learner
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  completions: 1
  backoffLimit: 20
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - type: DisruptionTarget
        status: 'True'
    - action: FailJob
      onExitCodes:
        operator: In
        values:
        - 1
        - 2
  template:
    metadata:
      labels:
        app.kubernetes.io/name: marlctl
        app.kubernetes.io/instance: example
        app.kubernetes.io/component: learner
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: learner
        args:
        - serve
        - learner
        - --hub=tcp://example-replay:5555
        - --keys=/keys
        - --metrics-host=0.0.0.0
        - --metrics-port=9100
        - --run-dir=/data/run
        - --config=/settings/settings.yaml
        env:
        - name: HOME
          value: /tmp
        - name: NUMBA_CACHE_DIR
          value: /tmp/numba
        - name: MPLCONFIGDIR
          value: /tmp/matplotlib
        ports:
        - name: metrics
          containerPort: 9100
        resources:
          requests:
            cpu: "2"
            memory: "2Gi"
        startupProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 30
          failureThreshold: 4
        terminationMessagePolicy: FallbackToLogsOnError
        image: marlctl:local
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: keys
          mountPath: /keys
        - name: data
          mountPath: /data
        - name: settings
          mountPath: /settings
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      volumes:
      - name: tmp
        emptyDir: {}
      - name: keys
        secret:
          secretName: example-keys
          defaultMode: 288
          items:
          - key: hub.key
            path: hub.key
          - key: client.key_secret
            path: client.key_secret
      - name: data
        persistentVolumeClaim:
          claimName: example-learner
      - name: settings
        configMap:
          name: example-settings
      terminationGracePeriodSeconds: 62
---
apiVersion: batch/v1
kind: Job
metadata:
  name: example-evaluator
  labels:
    app.kubernetes.io/name: marlctl
    app.kubernetes.io/instance: example
spec:
  parallelism: 1
  backoffLimit: 200
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - type: DisruptionTarget
        status: 'True'
    - action: FailJob
      onExitCodes:
        operator: In
        values:
        - 2
  template:
    metadata:
      labels:
        app.kubernetes.io/name: marlctl
        app.kubernetes.io/instance: example
        app.kubernetes.io/component: evaluator
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: evaluator
        args:
        - serve
        - evaluator
        - --hub=tcp://example-replay:5555
        - --keys=/keys
        - --metrics-host=0.0.0.0
        - --metrics-port=9100
        env:
        - name: HOME
          value: /tmp
        - name: NUMBA_CACHE_DIR
          value: /tmp/numba
        - name: MPLCONFIGDIR
          value: /tmp/matplotlib
        ports:
        - name: metrics
          containerPort: 9100
        resources:
          requests:
            cpu: "1"
            memory: "1Gi"
        startupProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /metrics
            port: metrics
          timeoutSeconds: 10
          periodSeconds: 30
          failureThreshold: 4
        terminationMessagePolicy: FallbackToLogsOnError
        image: marlctl:local
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: keys
          mountPath: /keys
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      volumes:
      - name: tmp
        emptyDir: {}
      - name: keys
        secret:
          secretName: example-keys
          defaultMode: 288
          items:
          - key: hub.key
            path: hub.key
          - key: client.key_secret
            path: client.key_secret
