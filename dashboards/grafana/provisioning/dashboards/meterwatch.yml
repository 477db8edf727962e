apiVersion: 1
providers:
  - name: meterwatch
    type: file
    options:
      path: /etc/meterwatch/dashboards
