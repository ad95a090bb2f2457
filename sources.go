// Package motley holds the source files that "motley init" copies. It is at
// the root because a package can embed only what lies below it, and package
// sdk must not carry files into guests.
package motley

import "embed"

// Sources has the SDKs and the word count examples, at their paths in the repository.
//
//go:embed sdk/*.go sdk/sdktest/*.go examples/wordcount/*.go
//go:embed sdk/rust/Cargo.toml sdk/rust/src/*.rs examples/wordcount-rust/Cargo.* examples/wordcount-rust/src/*.rs
//go:embed sdk/c/motley.* examples/wordcount-c/main.c examples/wordcount-zig/main.zig
//go:embed sdk/assemblyscript/*.ts sdk/assemblyscript/asconfig.json package.json
//go:embed examples/wordcount-assemblyscript/asconfig.json examples/wordcount-assemblyscript/assembly/*.*
var Sources embed.FS
