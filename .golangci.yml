version: "2"

run:
  build-tags: [full]
  allow-parallel-runners: true

linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert, unparam]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
