# For browsers: /ws and /thump.js.
apiVersion: v1
kind: Service
metadata:
  name: thump
spec:
  ports:
    - name: public
      port: 80
      targetPort: public
---
# For backends, Prometheus and the console, inside the cluster only.
apiVersion: v1
kind: Service
metadata:
  name: thump-admin
spec:
  ports:
    - name: admin
      port: 80
      targetPort: admin
