# Prometheus rules for one xce cluster, whose agents are scraped as the job "xce".
# Every controller reports the whole cluster, so those rules take the leader's word.
groups:
  - name: xce
    rules:
      - alert: XceNoLeader
        expr: absent(xce_raft_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No controller leads. Running jobs go on, but none starts; bring back most of the controllers.

      - alert: XceAgentDown
        expr: up{job="xce"} == 0 or xce_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down, or reaches no leader. See its /healthz and its log."

      - alert: XceControllerDown
        expr: xce_controllers{state="down"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} controllers do not answer the leader. See xce cluster status."

      - alert: XceFrequentElections
        expr: max(delta(xce_raft_term[30m]) and xce_raft_leader == 1) > 5
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing. Look for a slow disk, a busy host or a lossy network.

      - alert: XceSlowCommits
        expr: histogram_quantile(0.99, rate(xce_raft_commit_duration_seconds_bucket[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}. Run xce cluster check."

      - alert: XceWorkersUnavailable
        expr: xce_workers{state="UNAVAIL"} > 0 and on (instance) xce_raft_leader == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers are out of contact. See xce worker list."

      - alert: XceQueueStalled
        expr: >
          xce_jobs{state="PEND"} > 0
          and ignoring (state) xce_jobs{state="RUN"} == 0
          and on (instance, queue) xce_queue_open == 1
          and on (instance) xce_raft_leader == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait in {{ $labels.queue }} and none of its jobs runs. Ask xce job why."

      - alert: XceCertificateExpiring
        expr: xce_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate ({{ $labels.certificate }}, on {{ $labels.instance }}) has not been renewed. Run xce cluster check."

      - alert: XceRunningOutOfFiles
        expr: xce_process_open_fds / xce_process_max_fds > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its limit of open files. Raise LimitNOFILE."
