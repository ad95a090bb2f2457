version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        # Code that has written to a file checks this itself.
        - (*os.File).Close
    # The import table in docs/design.md. Tests may import what they need.
    depguard:
      rules:
        wazero:
          files: ["!**/wasm/**"]
          deny:
            - {pkg: github.com/tetratelabs/wazero, desc: only package wasm runs guests}
        manager:
          files: ["${base-path}/manager/**", "!$test"]
          list-mode: lax
          deny: &ours
            - {pkg: github.com/motley/motley, desc: see the import table in docs/design.md}
          allow:
            - github.com/motley/motley/manager
            - github.com/motley/motley/sched
            - github.com/motley/motley/dfs
            - github.com/motley/motley/internal
        nodeagent:
          files: ["${base-path}/nodeagent/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/motley/motley/nodeagent
            - github.com/motley/motley/sched
            - github.com/motley/motley/wasm
            - github.com/motley/motley/dfs
            - github.com/motley/motley/internal
        leaves:
          files: ["${base-path}/sched/**", "${base-path}/erasure/**", "!$test"]
          deny: *ours
        dfs:
          files: ["${base-path}/dfs/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/motley/motley/dfs
            - github.com/motley/motley/erasure
            - github.com/motley/motley/internal
        wasm:
          files: ["${base-path}/wasm/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/motley/motley/wasm
            - github.com/motley/motley/internal
        internal:
          files: ["${base-path}/internal/**", "!$test", "!**/testdata/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/motley/motley/internal
            - github.com/motley/motley/erasure
        client:
          files: ["${base-path}/sdk/client/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/motley/motley/dfs
            - github.com/motley/motley/internal
        guests:
          files: ["${base-path}/sdk/*.go", "${base-path}/sdk/sdktest/**", "${base-path}/examples/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/motley/motley/sdk$
  exclusions:
    rules:
      - {path: _test\.go, linters: [errcheck], text: "(Close|RemoveAll)` is not checked"}
      - {linters: [errcheck], source: "^\\s*defer .*(Close|RemoveAll)\\("}

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/motley/motley]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
