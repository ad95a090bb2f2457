// Package optimize rewrites the functions that Go's compiler emits, so that
// wazero makes better machine code of them. Other compilers optimize for
// themselves, and their functions are left as they are.
//
// A rewritten module computes what the original does, except that an access
// outside its memory may trap a few instructions sooner. The result is compiled
// and sandboxed like any module, so nothing here needs to be trusted.
package optimize

import (
	"encoding/binary"
	"slices"
)

const (
	headerSize  = 8
	codeSection = 10

	// goMark is the custom section that Go's linker puts first in a module.
	goMark = "go:buildid"
)

// Module returns module with its Go functions rewritten. It leaves finding
// faults in module to the compiler.
func Module(module []byte) []byte {
	r := reader{data: module}
	r.bytes(headerSize)
	if id, first := r.byte(), (reader{data: r.sized()}); id != 0 || string(first.sized()) != goMark {
		return module
	}
	for !r.done() {
		id, start := r.byte(), r.at
		if section := r.sized(); id == codeSection {
			if code, ok := rewriteCode(section); ok {
				return slices.Concat(module[:start], appendSized(nil, code), module[r.at:])
			}
		}
	}
	return module
}

func rewriteCode(section []byte) (code []byte, ok bool) {
	r := reader{data: section}
	r.unsigned() // the number of functions
	code = append(make([]byte, 0, len(section)), section[:r.at]...)
	for !r.done() {
		body := r.sized()
		if f, ok := decodeFunction(body); ok {
			body = f.rewrite()
		}
		code = appendSized(code, body)
	}
	return code, !r.bad
}

// A function has one parameter, local 0, as all that have a dispatcher do.
type function struct {
	groups       uint64 // of locals with one type
	declarations []byte
	locals       int64 // the parameter too
	code         []instruction
}

// maxLocals is more than Go's compiler has registers.
const maxLocals = 64

func decodeFunction(body []byte) (f function, ok bool) {
	r := reader{data: body}
	f.groups, f.locals = r.unsigned(), 1
	start := r.at
	for n := f.groups; n > 0 && !r.bad; n-- {
		f.locals += int64(min(r.unsigned(), maxLocals))
		r.byte() // their type
	}
	f.declarations = body[start:r.at]
	for !r.done() {
		f.code = appendSimplified(f.code, r.instruction())
	}
	_, hasDispatcher := findDispatcher(f.code)
	return f, hasDispatcher && f.locals <= maxLocals && !r.bad
}

func (f function) rewrite() []byte {
	code := shareChecks(directJumps(f.code), f.locals)
	// Each local gets a twin that holds it as an address.
	body := append(binary.AppendUvarint(nil, f.groups+1), f.declarations...)
	body = append(binary.AppendUvarint(body, uint64(f.locals)), typeI32)
	for _, in := range code {
		body = in.appendTo(body)
	}
	return body
}
