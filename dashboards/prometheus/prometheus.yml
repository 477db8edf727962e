global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: meterwatch
    # Compose's DNS gives one address for each replica of a service.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 8000
        refresh_interval: 5s
