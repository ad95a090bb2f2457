package campaign

import (
	"fmt"
	"math"
	"testing"

	"github.com/anishathalye/porcupine"
)

// A folder has the digest of the file under each of a few names, or "".
type folder [3]string

type verb string

const (
	create  verb = "create"
	replace verb = "replace"
	move    verb = "move"
	remove  verb = "remove"
	stat    verb = "stat"
	list    verb = "list"
)

type request struct {
	verb     verb
	name, to int
	digest   string
}

type outcome string

const (
	done    outcome = "done"
	missing outcome = "missing"
	exists  outcome = "exists"

	// unknown is a request that failed, and may take effect once at any later time.
	unknown outcome = "unknown"
)

type answer struct {
	outcome outcome
	seen    folder
}

// apply is what a single, faultless manager would do.
func (f folder) apply(r request) (folder, answer) {
	a := answer{outcome: done}
	switch there := f[r.name] != ""; {
	case r.verb == list:
		a.seen = f
	case r.verb == create && there, r.verb == move && there && f[r.to] != "":
		a.outcome = exists
	case r.verb == create || r.verb == replace:
		f[r.name] = r.digest
	case !there:
		a.outcome = missing
	case r.verb == stat:
		a.seen[r.name] = f[r.name]
	case r.verb == move:
		f[r.name], f[r.to] = "", f[r.name]
	case r.verb == remove:
		f[r.name] = ""
	}
	return f, a
}

var folderModel = porcupine.Model{
	Init: func() any { return folder{} },
	Step: func(state, input, output any) (bool, any) {
		next, want := state.(folder).apply(input.(request))
		return output == want || output.(answer).outcome == unknown, next
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%.6v: %.7v", input, output) },
}

func operation(client int, r request, a answer, called, returned int64) porcupine.Operation {
	if a.outcome == unknown {
		returned = math.MaxInt64 // and to take effect last of all is to take none
	}
	return porcupine.Operation{ClientId: client, Input: r, Output: a, Call: called, Return: returned}
}

func TestTheModelRefusesWrongHistories(t *testing.T) {
	type step struct {
		request
		answer
	}
	write := func(v verb, digest string, o outcome) step {
		return step{request{verb: v, digest: digest}, answer{outcome: o}}
	}
	see := func(f folder) step { return step{request{verb: list}, answer{done, f}} }
	moved := step{request{verb: move, to: 1}, answer{outcome: done}}
	for name, c := range map[string]struct {
		steps []step
		right bool
	}{
		"a write that is late":        {[]step{write(replace, "x", unknown), see(folder{}), see(folder{"x"})}, true},
		"a write that never was":      {[]step{write(replace, "x", unknown), see(folder{})}, true},
		"a lost write":                {[]step{write(create, "x", done), see(folder{})}, false},
		"a stale read":                {[]step{write(create, "x", done), write(replace, "y", done), see(folder{"x"})}, false},
		"two that both create":        {[]step{write(create, "x", done), write(create, "y", done)}, false},
		"a refusal that takes effect": {[]step{write(create, "x", done), write(create, "y", exists), see(folder{"y"})}, false},
		"a write that is made twice":  {[]step{write(create, "x", unknown), moved, see(folder{"x", "x"})}, false},
		"a removal that is undone":    {[]step{write(create, "x", done), write(remove, "", done), see(folder{"x"})}, false},
	} {
		var history []porcupine.Operation
		for i, s := range c.steps {
			history = append(history, operation(i, s.request, s.answer, int64(2*i), int64(2*i+1)))
		}
		if porcupine.CheckOperations(folderModel, history) != c.right {
			t.Errorf("%s is misjudged", name)
		}
	}
}
