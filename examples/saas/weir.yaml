# Both nodes read this one file, each with its own first four variables.
listen: ${LISTEN}
server: {proxy_protocol: true, redirect_http: "${LISTEN_HTTP}"}
admin: {listen: "${ADMIN}", token: "${WEIR_ADMIN_TOKEN}"}
data_dir: ${DATA_DIR}

trusted_proxies: [127.0.0.1] # HAProxy
secret: ${WEIR_SECRET}
redis:
  url: redis://127.0.0.1:6379

tls:
  acme:
    domains: [www.example.org, api.example.org]
    email: ops@example.org
    directory: ${ACME_DIRECTORY}
    ca: ${ACME_CA:-}

upstream: http://127.0.0.1:3000 # the site
protect: true
routes:
  - {match: {host: api.example.org, path: /v1/*}, upstream: "unix:///tmp/saas-notes.sock", strip: /v1}
  - {match: {host: api.example.org, path: /ai/*}, upstream: "http://127.0.0.1:3001", strip: /ai}
  - {match: {host: api.example.org, path: /grpc.health.v1.Health/*}, upstream: "h2c://127.0.0.1:50051"}

# Customers' programs call the API with a key. People on the site have a token from their sign-in.
api_keys: {required: true, default_plan: free}
jwt: {jwks: "http://127.0.0.1:3002/jwks.json", issuer: "https://id.example.org", audience: site}

limits:
  - name: api
    match: {host: api.example.org}
    key: api-key
    rate: {free: 10/1h, pro: 6000/1m}
    quota: {free: 1000/month, pro: 1000000/month}
    in_flight: {free: 2, pro: 50}
    priority: {pro: 1}

  - name: tokens
    match: {host: api.example.org, path: /ai/*}
    key: api-key
    rate: {free: 1000/day, pro: 1000000/day}
    cost: {reply_header: X-Tokens-Used, reserve: 100}

  # A browser cannot add a header to a WebSocket, so this one is on the site, and counted by address.
  - {name: chat, match: {host: www.example.org, path: /chat}, rate: 20/1m, per: message, close: true}

  - name: people
    match: {host: www.example.org, path: /account/*}
    key: jwt:sub
    plan: jwt:https://example.org/plans
    rate: {free: 60/1h, pro: 600/1h}
