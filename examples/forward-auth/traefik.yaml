# Traefik's dynamic configuration. Weir is at 127.0.0.1:8081, and the site at 127.0.0.1:3000.
#   traefik --entrypoints.web.address=127.0.0.1:8080 --providers.file.filename=traefik.yaml
http:
  routers:
    site:
      rule: PathPrefix(`/`)
      service: site
      middlewares: [weir]
  middlewares:
    weir:
      forwardAuth:
        address: http://127.0.0.1:8081
        trustForwardHeader: false
        authResponseHeaders: [Weir-Account, Weir-Plan]
  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
