version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [adresse, connexion, langage, exemple, contenu]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
