# Prometheus alert rules for outboxd. List this file under `rule_files`.
#
# Every relay reports the whole database's counts, so the rules take their maximum. Scrape the
# relays of each database as a job of its own.
groups:
  - name: outboxd-relays
    rules:
      - alert: OutboxdNoRelay
        # A job that has vanished is remembered for a day.
        expr: max by (job) (max_over_time(outboxd_healthy[1d])) unless on (job) outboxd_healthy == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No relay of {{ $labels.job }} is working, so nothing is sent.
          description: Messages are safe in the outbox. See `systemctl status outboxd` and `outboxd doctor`.

      - alert: OutboxdRelayUnhealthy
        expr: outboxd_healthy == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The relay at {{ $labels.instance }} is not working.
          description: Its /healthz says why.

      - alert: OutboxdCountsMissing
        expr: >-
          (outboxd_status_available == 0 or outboxd_status_age_seconds > 180) and outboxd_healthy == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The relay at {{ $labels.instance }} has no recent counts, so other alerts are blind.
          description: Its log says why. Try `outboxd status` as the relay's role.

  - name: outboxd-endpoints
    rules:
      - alert: OutboxdEndpointDown
        expr: max by (job, endpoint) (outboxd_endpoint_condition{condition="down"}) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.endpoint }} is down."
          description: "`outboxd status` shows the error. Sending resumes by itself."

      - alert: OutboxdEndpointUnserved
        expr: >-
          max by (job, endpoint, condition)
          (outboxd_endpoint_condition{condition=~"unrouted|no_relay|copied"}) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No relay sends for {{ $labels.endpoint }} ({{ $labels.condition }}).
          description: "`outboxd doctor` names the fix."

      - alert: OutboxdEndpointHeld
        expr: >-
          max by (job, endpoint, condition)
          (outboxd_endpoint_condition{condition=~"paused|throttled"}) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.endpoint }} has been {{ $labels.condition }} for an hour."
          description: "`outboxd resume` ends that."

      - alert: OutboxdDeadMessages
        expr: max by (job, endpoint) (outboxd_messages{state="dead"}) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.endpoint }} has dead messages, which stay until you retry or discard them."
          description: "`outboxd list --state dead` says why."

      - alert: OutboxdMessagesLate
        # An endpoint in any other condition has an alert of its own.
        expr: >-
          max by (job, endpoint) (outboxd_oldest_age_seconds) > 900
          and on (job, endpoint) outboxd_endpoint_condition{condition="ok"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A message for {{ $labels.endpoint }} has waited over 15 minutes.
          description: "`outboxd list` says why."

      - alert: OutboxdManyFailures
        expr: >-
          sum by (job, endpoint) (rate(outboxd_attempts_total{outcome!="delivered"}[10m]))
          / sum by (job, endpoint) (rate(outboxd_attempts_total[10m])) > 0.25
          and sum by (job, endpoint) (increase(outboxd_attempts_total[10m])) >= 20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over a quarter of the attempts for {{ $labels.endpoint }} fail.
          description: "`outboxd list --state retrying` shows the errors."
