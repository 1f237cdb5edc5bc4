# Every kind of endpoint, to copy from. docs/configuration.md describes each setting.
# Check a file with "outboxd check -c FILE"; apply it with "systemctl reload outboxd".
#
# ${NAME} reads the environment. ${file:PATH} reads a file, relative to $CREDENTIALS_DIRECTORY
# if that is set, or else to this file.

database: ${DATABASE_URL}         # any libpq string; leave it out to use the PG* variables
lease: 10s                        # a silent relay loses its endpoints after this

log:
  format: text                    # or json
  level: info

admin:                            # without this, nothing listens
  listen: 127.0.0.1:9464          # /metrics, /healthz and the dashboard
  token: ${file:admin-token}      # the dashboard exists only with a token

defaults:                         # any endpoint setting; an endpoint's own wins
  timeout: 30s
  retry:
    first: 1s                     # doubles, with jitter,
    max: 10m                      # up to this
    give_up_after: 23h            # most receivers forget an idempotency key after a day

endpoints:
  # The least that an endpoint needs: POST the payload as JSON, with an Idempotency-Key.
  orders:
    url: https://orders.example.com/events

  # A payment API, whose answer comes back in a transaction.
  billing:
    url: https://billing.example.com/v1/charges
    encoding: form                # the payload as a[b][0]=c
    headers:
      X-Team: shop
    auth:
      bearer: ${file:billing-token}
    concurrency: 16               # in flight, across all relays
    rate: 100/s                   # across all relays
    on_success: shop.charged      # functions that take an outbox.result
    on_failure: shop.charge_failed
    history: 7d                   # keep what was delivered in outbox.history

  # Signed webhooks (Standard Webhooks), many to a request.
  partner:
    url: https://partner.example.com/hooks
    signing_secrets:              # list two while rotating
      - ${PARTNER_SECRET}
    batch: 100

  # OAuth2 client credentials.
  crm:
    url: https://crm.example.com/api/contacts
    method: PUT
    auth:
      oauth2:
        token_url: https://login.example.com/oauth/token
        client_id: shop
        client_secret: ${file:crm-secret}
        scope: contacts.write
    # tls:                        # a private CA, and a client certificate
    #   ca: /etc/ssl/internal.pem
    #   cert: /etc/outboxd/client.pem
    #   key: /etc/outboxd/client.key

  # An object store. Each message brings its own path, and may bring its own method.
  uploads:
    url: https://shop-uploads.s3.eu-west-1.amazonaws.com
    method: PUT
    success_status: [2xx, DELETE 404]
    auth:
      aws:
        region: eu-west-1
        service: s3
        access_key: ${AWS_ACCESS_KEY_ID}
        secret_key: ${AWS_SECRET_ACCESS_KEY}

  # A receiver that cannot deduplicate: a request that may have arrived is never repeated.
  sms:
    url: https://sms.example.com/send
    delivery: at_most_once
    auth:
      basic:
        user: shop
        password: ${file:sms-password}

  # Email. The payload has to, cc, bcc, reply_to, subject, text and html.
  mail:
    url: smtps://mail.example.com
    from: Shop <shop@example.com>
    concurrency: 4
    auth:
      basic:
        user: shop@example.com
        password: ${file:mail-password}

  # No network: a function (payload jsonb) runs after the commit, and takes effect once.
  expire-order:
    function: shop.expire_order
