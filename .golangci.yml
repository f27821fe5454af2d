version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - wastedassign
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
