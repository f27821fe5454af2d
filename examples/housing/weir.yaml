# A housing programme's form, with every kind of rule. Run it with: weir serve -c examples/housing/weir.yaml
listen: 127.0.0.1:8080
admin: {listen: 127.0.0.1:9090}

forms:
  - name: housing
    path: /apply
    title: {ar: التسجيل للحصول على سكن, fr: Demande de logement, en: Housing application}
    intro:
      ar: طلب واحد لكل أسرة. اقرأ [إشعار الخصوصية](https://example.org/privacy) قبل التسجيل.
      fr: Une demande par ménage. Lisez d’abord l’[avis de confidentialité](https://example.org/privacy).
      en: One application for each household. Read the [privacy notice](https://example.org/privacy) first.
    unique: national_id
    # An ID may be an applicant's or a spouse's, once. A second use goes to an operator as a rival claim.
    also_unique: [social_security, [national_id, spouse_id]]
    proof: [phone, birth_date]
    fields:
      - name: national_id
        type: digits
        length: 18
        label: {ar: رقم التعريف الوطني, fr: Numéro d’identification national, en: National ID number}
      - name: social_security
        type: digits
        length: 12
        label: {ar: رقم الضمان الاجتماعي, fr: Numéro de sécurité sociale, en: Social security number}
      - name: full_name
        type: text
        label: {ar: الاسم واللقب, fr: Nom et prénom, en: Full name}
      - name: birth_date
        type: date
        age: {min: 19, on: 2027-07-05}
        label: {ar: تاريخ الميلاد, fr: Date de naissance, en: Date of birth}
      - name: phone
        type: phone
        region: DZ
        label: {ar: رقم الهاتف, fr: Téléphone, en: Phone number}
      - name: wilaya
        type: choice
        # The 69 provinces of 2026, from public lists. Check them against the official journal.
        options: wilayas.csv
        label: {ar: الولاية, fr: Wilaya, en: Province}
      - name: commune
        type: choice
        # 1,541 made-up communes, written by communes.go. Put the real ones in their place.
        options: communes.csv
        depends_on: wilaya
        label: {ar: البلدية, fr: Commune, en: Commune}
      - name: status
        type: choice
        options:
          - {value: single, label: {ar: أعزب أو عزباء, fr: Célibataire, en: Single}}
          - {value: married, label: {ar: متزوج أو متزوجة, fr: Marié(e), en: Married}}
        label: {ar: الحالة العائلية, fr: Situation familiale, en: Marital status}
      - name: spouse_id
        type: digits
        length: 18
        when: {field: status, in: [married]}
        label: {ar: رقم التعريف الوطني للزوج أو الزوجة, fr: Numéro d’identification du conjoint, en: Spouse’s national ID number}
      - name: children
        type: number
        min: 0
        max: 20
        label: {ar: عدد الأطفال, fr: Nombre d’enfants, en: Number of children}
      - name: income
        type: number
        min: 24000
        max: 120000
        label: {ar: الدخل الشهري للأسرة بالدينار, fr: Revenu mensuel du ménage en dinars, en: Monthly household income in dinars}
      - name: consent
        type: checkbox
        label:
          ar: أوافق على استعمال إجاباتي وفق [إشعار الخصوصية](https://example.org/privacy).
          fr: J’accepte l’usage de mes réponses décrit dans l’[avis de confidentialité](https://example.org/privacy).
          en: I agree to the use of my answers that the [privacy notice](https://example.org/privacy) describes.
