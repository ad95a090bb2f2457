package optimize

// negations holds, in the order of the integer comparisons (eq, ne, then signed
// and unsigned lt, gt, le and ge), the place of each one's opposite.
var negations = [...]opcode{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}

func (op opcode) negated() (opcode, bool) {
	for _, first := range []opcode{opI32Eq, opI64Eq} {
		if i := int(op - first); i < len(negations) {
			return first + negations[i], true
		}
	}
	return 0, false
}

// appendSimplified appends next to code, and folds the conversions and negations
// that follow a comparison into it. Only a bare comparison fuses with its branch.
func appendSimplified(code []instruction, next instruction) []instruction {
	last, before := opNop, code
	if len(code) > 0 {
		last, before = code[len(code)-1].op, code[:len(code)-1]
	}
	switch {
	case next.op == opNop:
		return code
	case next.op == opWrap && last == opExtend:
		return before
	case next.op == opI64Eqz && last == opExtend:
		return appendSimplified(before, instruction{op: opI32Eqz})
	case next.op == opI64Eqz:
		return append(code, instruction{op: opI64Const}, instruction{op: opI64Eq})
	case next.op == opI32Eqz:
		if opposite, ok := last.negated(); ok {
			return append(before, instruction{op: opposite})
		}
	}
	return append(code, next)
}
