# Traefik's dynamic configuration. Weir is at 127.0.0.1:8081, and the site at 127.0.0.1:3000.
#   traefik --entrypoints.web.address=127.0.0.1:8080 --providers.file.filename=traefik.yaml
http:
  routers:
    site:
      rule: PathPrefix(`/`)
      service: site
      middlewares: [weir]
    usage: # Weir answers this one itself
      rule: Path(`/_weir/usage`)
      service: weir
      middlewares: [usage]
  middlewares:
    usage:
      headers:
        customRequestHeaders: {X-Forwarded-Method: GET, X-Forwarded-Uri: /_weir/usage}
    weir:
      forwardAuth:
        address: http://127.0.0.1:8081
        trustForwardHeader: false
        authResponseHeaders: [Weir-Account, Weir-Plan]
  services:
    weir:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8081
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
