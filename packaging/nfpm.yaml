# The Debian package. cmd/motley-release sets the variables, and runs nfpm at the root.
name: motley
version: ${VERSION}
arch: ${ARCH}
section: admin
priority: optional
maintainer: Motley maintainers <maintainers@users.noreply.motley.example>
description: |-
  cluster manager for WebAssembly map/reduce jobs
  Motley turns a few unlike, partly busy machines into a cluster that stores
  files safely and runs map/reduce programs next to them.
depends: [passwd, init-system-helpers]
umask: 0o022
contents:
  - {src: "${STAGE}/motley", dst: /usr/bin/motley, expand: true, file_info: {mode: 0o755}}
  - {src: "${STAGE}/examples", dst: /usr/share/motley/examples, type: tree, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/motley/docs, type: tree, expand: true}
  - {src: "${STAGE}/*.md", dst: /usr/share/doc/motley/, expand: true}
  - {src: packaging/motley-*.service, dst: /lib/systemd/system/, file_info: {mode: 0o644}}
  - {src: packaging/motley.slice, dst: /lib/systemd/system/, file_info: {mode: 0o644}}
scripts:
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm
