# The controller must pass WebSocket upgrades, let a connection idle for longer than
# --ping-interval, and leave query strings out of its logs if clients use ?token=.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: thump
spec:
  tls:
    - hosts: [push.example.com]
      secretName: thump-tls
  rules:
    - host: push.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: thump
                port:
                  name: public
