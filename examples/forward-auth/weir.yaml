# Weir only decides: the proxy in front asks it about each request.
listen: 127.0.0.1:8081
forward_auth: nginx # or traefik, caddy, envoy, ingress-nginx
trusted_proxies: [127.0.0.1]

# /partners needs a key from `weir keys issue`. The site is told its Weir-Account and Weir-Plan.
admin: {listen: 127.0.0.1:9090}
api_keys: {required: true}

limits:
  - name: api
    match: {path: /api/*}
    rate: 10/1m

  - name: partners
    match: {path: /partners/*}
    key: api-key
    rate: {free: 100/1m, pro: 1000/1m}
