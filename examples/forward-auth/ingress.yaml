# Written from ingress-nginx's documentation; it has not been run. Weir has forward_auth: ingress-nginx,
# and trusts the controller's pods. The controller passes on only 401 and 403, so every refusal is a 403.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  annotations:
    nginx.ingress.kubernetes.io/auth-url: http://weir.default.svc.cluster.local:8081/
    nginx.ingress.kubernetes.io/auth-response-headers: Weir-Account,Weir-Plan
spec:
  ingressClassName: nginx
  rules:
    - host: api.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: api, port: {number: 3000}}}
