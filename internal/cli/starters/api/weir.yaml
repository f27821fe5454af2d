# Clients connect here. Use ":8080" to accept them from other machines.
listen: 127.0.0.1:8080

# Your API. A list spreads requests over several servers.
upstream: http://127.0.0.1:3000

# Learn how much it can work on at once, and make the excess wait its turn.
protect: true

# /metrics, /healthz and /readyz. Keep this address private.
admin: {listen: 127.0.0.1:9090}

# Behind a load balancer or CDN, list it here, or all its clients count as one.
# trusted_proxies: [10.0.0.0/8]

limits:
  # Each client address gets 100 requests a minute.
  - name: api
    rate: 100/1m

  # Five failed logins an hour. Successful ones are free.
  - name: login
    match: {path: /login, method: POST}
    rate: 5/1h
    algorithm: sliding-log
    count: failures
    message: Too many attempts. Try again later.

# To share the limits between several nodes:
# redis: {url: "redis://127.0.0.1:6379"}
# secret: "${WEIR_SECRET}"
