package optimize

import "math"

// An address is a few instructions that add a constant to a local.
type address struct {
	length int // in instructions
	offset int64
	group  *group
	used   bool // by a load or store
}

// A group is the addresses that come from one value of a local, in one straight
// run of code.
type group struct {
	local    int64
	wide     bool // the local has 64 bits
	accesses int
	reach    int64 // of the furthest access
	checked  bool
}

// shareChecks gives each group of accesses one bounds check. wazero checks each
// access, unless it has checked a further one from the very same value. So the
// value is kept in the local's twin, and its furthest byte is read first.
func shareChecks(code []instruction, locals int64) []instruction {
	addresses := findAddresses(code, locals)
	out := make([]instruction, 0, len(code))
	for i := 0; i < len(code); i++ {
		a := addresses[i]
		if !a.used {
			out = append(out, code[i])
			continue
		}
		i += a.length - 1
		g := a.group
		twin := locals + g.local
		if !g.checked {
			g.checked = true
			if out = append(out, instruction{op: opLocalGet, arg: g.local}); g.wide {
				out = append(out, instruction{op: opWrap})
			}
			if g.accesses == 1 {
				continue
			}
			out = append(out, instruction{op: opLocalTee, arg: twin}, instruction{op: opI32Load8U, arg: g.reach - 1}, instruction{op: opDrop})
		}
		out = append(out, instruction{op: opLocalGet, arg: twin})
	}
	return out
}

// findAddresses returns the address that starts at each instruction. It moves
// the constant of each one that is used into its load or store.
func findAddresses(code []instruction, locals int64) []address {
	addresses := make([]address, len(code))
	groups := map[int64]*group{}
	var stack []*address // the top of the guest's; nil stands for any other value
	for i := 0; i < len(code); i++ {
		in := &code[i]
		if in.op == opLocalGet && in.arg < locals {
			a := &addresses[i]
			a.parse(code[i:], groups)
			stack, i = append(stack, a), i+a.length-1
			continue
		}
		takes, leaves, straight := in.op.stackEffect()
		if !straight || takes > len(stack) {
			stack = stack[:0]
			clear(groups)
			continue
		}
		if in.op == opLocalSet || in.op == opLocalTee {
			delete(groups, in.arg)
		}
		rest := len(stack) - takes
		if in.op.accessesMemory() && stack[rest] != nil {
			stack[rest].useIn(in)
		}
		stack = append(stack[:rest], make([]*address, leaves)...)
	}
	return addresses
}

func (a *address) parse(code []instruction, groups map[int64]*group) {
	local := code[0].arg
	if groups[local] == nil {
		groups[local] = &group{local: local}
	}
	a.group, a.length = groups[local], 1
	switch {
	case startsWith(code[1:], opWrap):
		a.length, a.group.wide = 2, true
	case startsWith(code[1:], opExtend, opI64Const, opI64Add, opWrap) && 0 <= code[2].arg && code[2].arg <= math.MaxInt32:
		// Memory ends below 2 GiB, so from any address in it the sum cannot wrap.
		a.length, a.offset = 5, code[2].arg
	}
}

func (a *address) useIn(access *instruction) {
	if reach := a.offset + access.arg + accessSizes[access.op-opFirstLoad]; reach <= math.MaxInt32 {
		a.used, access.arg = true, a.offset+access.arg
		a.group.accesses++
		a.group.reach = max(a.group.reach, reach)
	}
}
