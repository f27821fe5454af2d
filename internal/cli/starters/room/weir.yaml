# Visitors connect here. Use ":8080" to accept them from other machines.
listen: 127.0.0.1:8080

# Your site.
upstream: http://127.0.0.1:3000

# Learn how much it can work on at once, and make the excess wait its turn.
protect: true

# /metrics and health checks. Keep this address private. With a token, the API
# can pause, resume and reset the room, change its rate and make invitations.
admin:
  listen: 127.0.0.1:9090
  # token: "${WEIR_ADMIN_TOKEN}"

# Behind a load balancer or CDN, list it here, or all its visitors count as one address.
# trusted_proxies: [10.0.0.0/8]

rooms:
  # Nobody sees the room while there is space and no line.
  - name: launch
    match: {path: /*}
    bypass: [/favicon.ico, /robots.txt, /healthz]
    admit: 600/1m     # people let in
    capacity: 5000    # people inside at once
    session: 10m      # how long an idle person stays inside

    # Those who come before the opening see a countdown, and are then shuffled.
    # opens: 2027-07-05T21:00:00+01:00

    # A busy address or network pays for its tickets with a short proof of work.
    # This would refuse it instead, even if it is a mobile carrier's:
    # join: 1000/10m

    # With "admit: auto", Weir finds the rate that the site can bear.

# pages:
#   title: {ar: التسجيل, fr: Inscription, en: Registration}
#   logo: logo.svg
#   color: "#0b6b58"

# To share the line between several nodes:
# redis: {url: "redis://127.0.0.1:6379"}
# secret: "${WEIR_SECRET}"
