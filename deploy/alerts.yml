# Prometheus alert rules. They expect Weir's admin listeners in a job called "weir".
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: WeirUpstreamDown
        expr: weir_upstream_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.upstream }} takes no connections"}
      - alert: WeirUpstreamFailing
        expr: sum(rate(weir_upstream_replies_total{status=~"5xx|error"}[1m])) > 0.05 * sum(rate(weir_upstream_replies_total[1m]))
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Over 5% of the upstream's replies are errors; lower the room's rate"}
      - alert: WeirRedisDown
        expr: weir_redis_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} has lost Redis; limits follow their failure mode"}
      - alert: WeirKeysCutOff
        expr: weir_key_store_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot reach the stored keys, so it may still believe a revoked one"}
      - alert: WeirJWKSDown
        expr: weir_jwks_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot read the JWKS, and would miss a rotation"}
      - alert: WeirCertificateExpiring
        expr: weir_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no certificate, or one that ends within a week"}
      - alert: WeirHandshakesDropped
        expr: rate(weir_tls_handshakes_dropped_total[1m]) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is turning away new TLS connections; add cores or nodes"}
      - alert: WeirLineOnHold
        expr: weir_room_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "The line of {{ $labels.room }} is not moving, as its storage fails"}
      - alert: WeirDatabaseDown
        expr: weir_database_up == 0
        for: 15s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot reach the database"}
      - alert: WeirSubmissionsFailing
        expr: sum by (form) (rate(weir_form_submissions_total{result=~"unavailable|failed"}[1m])) > 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Submissions to {{ $labels.form }} are not being stored"}
      - alert: WeirNoWorkers
        expr: max(weir_workers) == 0 and (max(weir_form_backlog) > 0 or max(weir_sms_queue_length) > 0)
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Registrations or codes are waiting and no worker runs"}
      - alert: WeirJobsBehind
        expr: max by (form) (weir_form_backlog) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} registrations of {{ $labels.form }} wait for their steps; raise a step's rate, or add workers"}
      - alert: WeirJobsFailed
        expr: max by (form, step) (weir_jobs{state="failed"}) > 0
        labels: {severity: warning}
        annotations: {summary: "Jobs of {{ $labels.form }}/{{ $labels.step }} have given up; retry them from the dashboard"}
      - alert: WeirSMSBudgetLow
        expr: max(weir_sms_used_today) > 0.8 * max(weir_sms_daily_budget)
        labels: {severity: warning}
        annotations: {summary: "Over 80% of today's SMS budget is spent"}
      - alert: WeirSMSGatewayDown
        expr: min(weir_sms_gateway_up) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The SMS gateway is not sending; people get a reference, and wait for their code"}
      - alert: WeirSMSQueueLong
        expr: max(weir_sms_queue_length) > 0 and (max(weir_sms_queue_wait_seconds) > 900 or max(weir_sms_queue_oldest_seconds) > 900)
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Codes wait over 15 minutes, with {{ $value }} in the queue; raise sms.rate or daily_budget"}
