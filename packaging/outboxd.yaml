# Every setting is described in /usr/share/doc/outboxd/configuration.md, and
# /usr/share/doc/outboxd/examples/outboxd.yaml has an endpoint of each kind.
# Apply a change with "systemctl reload outboxd".

database: ${file:database-url}

# endpoints:
#   billing:
#     url: https://billing.example.com/v1/charges
