package optimize

import "slices"

// A dispatcher is how Go does without goto. It cuts a function into segments,
// and every call and jump goes through a table, by the number in local 0:
//
//	loop
//	  block block block
//	    local.get 0  br_table 0 1 2
//	  end  (segment 0)  i32.const 2  local.set 0  br to the loop
//	  end  (segment 1)
//	  end  (segment 2)
//	end
type dispatcher struct {
	first, table int     // where its blocks start, and where they end
	segments     []int64 // for each number
}

func (d dispatcher) blocks() int64 { return int64(d.table - d.first) }

func findDispatcher(code []instruction) (d dispatcher, ok bool) {
	d.table = slices.IndexFunc(code, func(in instruction) bool { return in.op == opBrTable }) - 1
	if d.table < 0 || code[d.table] != (instruction{op: opLocalGet}) {
		return d, false
	}
	d.first = d.table
	for d.first > 0 && code[d.first-1].op == opBlock {
		d.first--
	}
	r := reader{data: []byte(code[d.table+1].raw)}
	d.segments = r.branchTable()
	return d, !r.bad && slices.Max(d.segments) < d.blocks()
}

// directJumps spares the common paths the dispatcher's indirect jump. It tests
// for the function's start and the targets of backward jumps before the table,
// which is then left to resume goroutines.
func directJumps(code []instruction) []instruction {
	d, _ := findDispatcher(code)
	tested := map[int64]int64{d.segments[0]: 0} // a number for each segment
	if d.first > 0 && code[d.first-1].op == opLoop {
		d.redirect(code[d.table:], tested)
	}
	out := slices.Clone(code[:d.first])
	for i, block := range code[d.first:d.table] {
		out = append(out, block)
		if number, ok := tested[d.blocks()-1-int64(i)]; ok {
			out = append(out, instruction{op: opLocalGet}, instruction{op: opI32Const, arg: number},
				instruction{op: opI32Eq}, instruction{op: opBrIf})
		}
	}
	return append(out, code[d.table:]...)
}

// redirect makes each forward jump in body leave its target's block, and adds
// the target of each backward jump to tested.
func (d dispatcher) redirect(body []instruction, tested map[int64]int64) {
	// The blocks open inside the loop are the dispatcher's, and then others.
	ahead, others := d.blocks(), int64(0)
	for i, in := range body {
		switch {
		case in.op.opensBlock():
			others++
		case in.op == opEnd && others > 0:
			others--
		case in.op == opEnd && ahead > 0:
			ahead--
		case in.op == opEnd:
			return
		case startsWith(body[i:], opI32Const, opLocalSet, opBr):
			number, local, branch := in.arg, body[i+1].arg, &body[i+2]
			if local != 0 || branch.arg != ahead+others || number < 0 || number >= int64(len(d.segments)) {
				continue
			}
			if segment, passed := d.segments[number], d.blocks()-ahead; segment >= passed {
				branch.arg = segment - passed + others
			} else {
				tested[segment] = number
			}
		}
	}
}
