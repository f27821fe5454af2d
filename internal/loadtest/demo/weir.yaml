# The demo's configuration. The fields in capitals are filled in when it starts.
upstream: ORIGIN_URL
protect: true
trusted_proxies: [127.0.0.1] # so that the crowd can name its members

pages:
  title: {ar: عرض Weir التجريبي, fr: Démo de Weir, en: Weir demo}

api_keys: {}

limits:
  - {name: visitors, rate: 60/1m, burst: 20}
  - {name: stricter, rate: 5/1m, shadow: true}

rooms:
  - {name: launch, match: /*, bypass: /favicon.ico, admit: 45/1s, session: 2m}

sms:
  http: {url: "SERVICES_URL/sms"}
  regions: [DZ]
  daily_budget: 200

forms:
  - name: housing
    path: /apply
    title: {ar: التسجيل للحصول على سكن, fr: Demande de logement, en: Housing application}
    unique: national_id
    proof: [phone]
    verify: phone
    fields:
FIELDS
    steps:
      - name: eligibility
        webhook: {url: "SERVICES_URL/eligibility", secret: HOOK_SECRET}
        rate: 5/1s
      - sms:
          text: {ar: "اجتاز طلبك {reference} التحقق.", fr: "Votre demande {reference} a passé les vérifications.", en: "Your application {reference} has passed the checks."}
