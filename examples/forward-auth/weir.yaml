# Weir only decides: the proxy in front asks it about each request.
listen: 127.0.0.1:8081
forward_auth: nginx # or traefik, caddy, envoy, ingress-nginx
trusted_proxies: [127.0.0.1]

limits:
  - name: api
    match: {path: /api/*}
    rate: 10/1m
