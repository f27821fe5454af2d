# Written from Envoy's documentation; it has not been run. Weir has forward_auth: envoy.
# These go in an HttpConnectionManager, and `weir` is a cluster that holds Weir's address.
use_remote_address: true # so that Envoy adds the client to X-Forwarded-For
http_filters:
  - name: envoy.filters.http.ext_authz
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
      transport_api_version: V3
      # Envoy sends only a few headers unless told. Add any other that a limit reads.
      allowed_headers:
        patterns: [{exact: x-forwarded-for}, {exact: x-api-key}, {exact: accept}, {exact: cookie}, {exact: origin}]
      http_service:
        # Set no path_prefix: Weir reads the path as the client's.
        server_uri: {uri: "http://weir:8081", cluster: weir, timeout: 1s}
        authorization_response:
          allowed_upstream_headers:
            patterns: [{exact: weir-account}, {exact: weir-plan}]
          allowed_client_headers_on_success:
            patterns: [{prefix: ratelimit}]
  - name: envoy.filters.http.router
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
