package optimize

import "encoding/binary"

type opcode byte

const (
	opNop          opcode = 0x01
	opBlock        opcode = 0x02
	opLoop         opcode = 0x03
	opIf           opcode = 0x04
	opEnd          opcode = 0x0b
	opBr           opcode = 0x0c
	opBrIf         opcode = 0x0d
	opBrTable      opcode = 0x0e
	opReturn       opcode = 0x0f
	opCall         opcode = 0x10
	opCallIndirect opcode = 0x11
	opDrop         opcode = 0x1a
	opSelect       opcode = 0x1b
	opLocalGet     opcode = 0x20
	opLocalSet     opcode = 0x21
	opLocalTee     opcode = 0x22
	opGlobalGet    opcode = 0x23
	opGlobalSet    opcode = 0x24
	opFirstLoad    opcode = 0x28
	opI32Load8U    opcode = 0x2d
	opFirstStore   opcode = 0x36
	opMemorySize   opcode = 0x3f
	opMemoryGrow   opcode = 0x40
	opI32Const     opcode = 0x41
	opI64Const     opcode = 0x42
	opF32Const     opcode = 0x43
	opF64Const     opcode = 0x44
	opI32Eqz       opcode = 0x45
	opI32Eq        opcode = 0x46
	opI64Eqz       opcode = 0x50
	opI64Eq        opcode = 0x51
	opI64Add       opcode = 0x7c
	opWrap         opcode = 0xa7 // i32.wrap_i64
	opExtend       opcode = 0xad // i64.extend_i32_u
	opLastNumeric  opcode = 0xc4
	opPrefixed     opcode = 0xfc
)

const (
	typeI32   = 0x7f
	typeEmpty = 0x40 // of a block that takes and leaves nothing
)

// accessSizes holds how many bytes each load and store touches, by opcode.
var accessSizes = [opMemorySize - opFirstLoad]int64{
	4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4,
	4, 8, 4, 8, 1, 2, 1, 2, 4,
}

func (op opcode) accessesMemory() bool { return opFirstLoad <= op && op < opMemorySize }

func (op opcode) opensBlock() bool { return opBlock <= op && op <= opIf }

func (op opcode) hasIndex() bool {
	return op == opBr || op == opBrIf || op == opCall || opLocalGet <= op && op <= opGlobalSet
}

// stackEffect returns how many values op takes and leaves, unless it may end a
// straight run of code.
func (op opcode) stackEffect() (takes, leaves int, straight bool) {
	switch {
	case op == opLocalGet, op == opGlobalGet, opI32Const <= op && op <= opF64Const:
		return 0, 1, true
	case op == opLocalSet, op == opGlobalSet, op == opDrop:
		return 1, 0, true
	case op.accessesMemory() && op >= opFirstStore:
		return 2, 0, true
	case op == opSelect:
		return 3, 1, true
	case op == opLocalTee, op.accessesMemory(), op == opI32Eqz, op == opI64Eqz,
		0x79 <= op && op <= 0x7b,            // bit counts
		opWrap <= op && op <= opLastNumeric: // conversions
		return 1, 1, true
	case opI32Eq <= op && op <= 0x66, // comparisons
		opI64Add <= op && op <= 0x8a: // 64-bit arithmetic
		return 2, 1, true
	}
	return 0, 0, false
}

// An instruction is one of those that Go's compiler emits.
type instruction struct {
	op  opcode
	arg int64  // an index, an integer constant or a memory offset
	raw string // any other operands, as they are encoded
}

func (r *reader) instruction() instruction {
	in := instruction{op: opcode(r.byte())}
	switch op := in.op; {
	case op.hasIndex():
		in.arg = int64(r.unsigned())
	case op == opI32Const || op == opI64Const:
		in.arg = r.signed()
	case op.accessesMemory():
		r.require(r.byte() <= 3) // the alignment, which is only a hint
		in.arg = int64(r.unsigned())
	default:
		start := r.at
		r.skipOperands(op)
		in.raw = string(r.data[start:r.at])
	}
	return in
}

func (r *reader) skipOperands(op opcode) {
	switch {
	case op.opensBlock():
		r.require(r.byte() == typeEmpty)
	case op == opBrTable:
		r.branchTable()
	case op == opCallIndirect:
		r.unsigned()
		r.unsigned()
	case op == opMemorySize || op == opMemoryGrow:
		r.unsigned()
	case op == opF32Const:
		r.bytes(4)
	case op == opF64Const:
		r.bytes(8)
	case op == opPrefixed:
		const lastConversion, memoryCopy, memoryFill = 7, 10, 11
		sub := r.byte()
		r.require(sub <= lastConversion || sub == memoryFill && r.byte() == 0 || sub == memoryCopy && string(r.bytes(2)) == "\x00\x00")
	default:
		r.require(op <= opNop || op == opEnd || op == opReturn || op == opDrop || op == opSelect || opI32Eqz <= op && op <= opLastNumeric)
	}
}

// branchTable returns the depths in a br_table, with the default last.
func (r *reader) branchTable() (depths []int64) {
	for n := r.unsigned() + 1; n > 0 && !r.bad; n-- {
		depths = append(depths, int64(r.unsigned()))
	}
	return depths
}

func (in instruction) appendTo(dst []byte) []byte {
	dst = append(dst, byte(in.op))
	switch op := in.op; {
	case op.hasIndex():
		return binary.AppendUvarint(dst, uint64(in.arg))
	case op == opI32Const || op == opI64Const:
		return appendSigned(dst, in.arg)
	case op.accessesMemory():
		return binary.AppendUvarint(append(dst, 0), uint64(in.arg))
	}
	return append(dst, in.raw...)
}

// startsWith reports whether code starts with instructions of these opcodes.
func startsWith(code []instruction, ops ...opcode) bool {
	for i, op := range ops {
		if i == len(code) || code[i].op != op {
			return false
		}
	}
	return true
}
