# weir rehearse http://127.0.0.1:8080 --scenario api.yaml
people: 2000
over: 30s
# A quiet start, a rush, and a tail.
curve: {weights: [1, 10, 4, 2, 1]}
patience: 3s
retry: 1s
bots: 5%
headers: {Accept: application/json}
requests:
  - path: /api/offers
  - method: POST
    path: /api/orders
    headers: {Content-Type: application/json, Idempotency-Key: "rehearsal-{person}"}
    body: '{"customer": {person}}'
thresholds: {min_served: 99%, max_wait: 10s}
