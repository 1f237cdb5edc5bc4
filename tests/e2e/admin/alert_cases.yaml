# For `promtool test rules`. Each case lists every alert that fires, so that none fires by mistake.
rule_files: [../../../config/alerts.yaml]

tests:
  - name: a working fleet is quiet, through a restart and a short outage
    interval: 1m
    input_series:
      - {series: 'outboxd_healthy{job="a",instance="1"}', values: 1x10 _ stale 0 1x60}
      - {series: 'outboxd_status_available{job="a",instance="1"}', values: 1x70}
      - {series: 'outboxd_status_age_seconds{job="a",instance="1"}', values: 60x70}
      - {series: 'outboxd_endpoint_condition{job="a",endpoint="e",condition="ok"}', values: 1x10 0x3 1x60}
      - {series: 'outboxd_endpoint_condition{job="a",endpoint="e",condition="down"}', values: 0x10 1x3 0x60}
      - {series: 'outboxd_messages{job="a",endpoint="e",state="dead"}', values: 0x70}
      - {series: 'outboxd_messages{job="a",endpoint="e",state="ready"}', values: 5000x70}
      - {series: 'outboxd_oldest_age_seconds{job="a",endpoint="e"}', values: 800x70}
      - {series: 'outboxd_attempts_total{job="a",endpoint="e",outcome="delivered"}', values: 0+90x70}
      - {series: 'outboxd_attempts_total{job="a",endpoint="e",outcome="retry"}', values: 0+10x70}
      - {series: 'outboxd_attempts_total{job="a",endpoint="rare",outcome="retry"}', values: 0+1x70}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[70m])', eval_time: 70m, exp_samples: []}

  - name: relays that fail or vanish
    interval: 1m
    input_series:
      - {series: 'outboxd_healthy{job="gone",instance="1"}', values: 1x5 stale}
      - {series: 'outboxd_healthy{job="half",instance="2"}', values: 1x30}
      - {series: 'outboxd_healthy{job="half",instance="3"}', values: 0x30}
      - {series: 'outboxd_status_available{job="half",instance="2"}', values: 0x30}
      - {series: 'outboxd_status_available{job="half",instance="3"}', values: 0x30}
      - {series: 'outboxd_healthy{job="stale",instance="4"}', values: 1x30}
      - {series: 'outboxd_status_age_seconds{job="stale",instance="4"}', values: 200x30}
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="OutboxdNoRelay",job="gone"}', value: 1}
          - {labels: '{alertname="OutboxdRelayUnhealthy",job="half",instance="3"}', value: 1}
          - {labels: '{alertname="OutboxdCountsMissing",job="half",instance="2"}', value: 1}
          - {labels: '{alertname="OutboxdCountsMissing",job="stale",instance="4"}', value: 1}

  - name: each trouble of an endpoint alerts once, however many relays report it
    interval: 1m
    input_series:
      - {series: 'outboxd_endpoint_condition{job="a",instance="1",endpoint="down",condition="down"}', values: 1x70}
      - {series: 'outboxd_endpoint_condition{job="a",instance="2",endpoint="down",condition="down"}', values: 1x70}
      - {series: 'outboxd_endpoint_condition{job="a",instance="1",endpoint="down",condition="ok"}', values: 0x70}
      - {series: 'outboxd_oldest_age_seconds{job="a",instance="1",endpoint="down"}', values: 0+60x70}
      - {series: 'outboxd_endpoint_condition{job="a",instance="1",endpoint="typo",condition="unrouted"}', values: 1x70}
      - {series: 'outboxd_endpoint_condition{job="a",instance="1",endpoint="held",condition="paused"}', values: 1x70}
      - {series: 'outboxd_messages{job="a",instance="1",endpoint="dead",state="dead"}', values: 3x70}
      - {series: 'outboxd_messages{job="a",instance="2",endpoint="dead",state="dead"}', values: 3x70}
      - {series: 'outboxd_endpoint_condition{job="a",instance="1",endpoint="late",condition="ok"}', values: 1x70}
      - {series: 'outboxd_oldest_age_seconds{job="a",instance="1",endpoint="late"}', values: 0+60x70}
      - {series: 'outboxd_attempts_total{job="a",instance="1",endpoint="flaky",outcome="delivered"}', values: 0+60x70}
      - {series: 'outboxd_attempts_total{job="a",instance="1",endpoint="flaky",outcome="retry"}', values: 0+40x70}
    promql_expr_test:
      - expr: sum without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="OutboxdEndpointDown",endpoint="down"}', value: 1}
          - {labels: '{alertname="OutboxdEndpointUnserved",endpoint="typo",condition="unrouted"}', value: 1}
          - {labels: '{alertname="OutboxdEndpointHeld",endpoint="held",condition="paused"}', value: 1}
          - {labels: '{alertname="OutboxdDeadMessages",endpoint="dead"}', value: 1}
          - {labels: '{alertname="OutboxdMessagesLate",endpoint="late"}', value: 1}
          - {labels: '{alertname="OutboxdManyFailures",endpoint="flaky"}', value: 1}
