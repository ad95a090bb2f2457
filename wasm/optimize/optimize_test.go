package optimize

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/motley/motley/internal/guesttest"
)

func op(o opcode, arg int64) instruction { return instruction{op: o, arg: arg} }

func block(o opcode) instruction { return instruction{op: o, raw: "\x40"} }

// The locals of a random function, after the dispatcher's number.
const (
	sp    = 1
	fuel  = 2 // jumps that it may still make
	wide  = 3 // the first of three with 64 bits
	limit = 4096
)

// A generator writes random functions in the manner of Go's compiler.
type generator struct {
	*rand.Rand
	segments int64
}

func (g generator) local() int64 { return wide + g.Int64N(3) }

func (g generator) address() []instruction {
	return [][]instruction{
		{op(opLocalGet, sp)},
		{op(opLocalGet, sp), op(opExtend, 0), op(opI64Const, g.Int64N(100)-20), op(opI64Add, 0), op(opWrap, 0)},
		{op(opLocalGet, g.local()), op(opWrap, 0)},
	}[g.IntN(3)]
}

// value leaves a number below limit, which is also an address.
func (g generator) value(depth int) []instruction {
	const i64Load, i64And = 0x29, 0x83
	var code []instruction
	switch g.IntN(2 + 4*min(depth, 1)) {
	case 0:
		code = []instruction{op(opI64Const, g.Int64()-g.Int64())}
	case 1:
		code = []instruction{op(opLocalGet, g.local())}
	case 2:
		code = append(g.address(), op(i64Load, g.Int64N(64)))
	case 3:
		code = append(g.value(depth-1), op(opLocalTee, g.local()))
	case 4:
		code = append(g.condition(depth-1), op(opExtend, 0))
	case 5:
		code = slices.Concat(g.value(depth-1), g.value(depth-1), []instruction{op(opI64Add, 0)})
	}
	return append(code, op(opI64Const, limit-1), op(i64And, 0))
}

func (g generator) condition(depth int) []instruction {
	code := slices.Concat(g.value(depth), g.value(depth), []instruction{op(opI64Eq+opcode(g.IntN(10)), 0)})
	for range g.IntN(4) {
		code = append(code, [][]instruction{
			{op(opI32Eqz, 0)},
			{op(opExtend, 0), op(opNop, 0), op(opI64Eqz, 0)},
			{op(opExtend, 0), op(opWrap, 0)},
			{op(opI32Const, g.Int64N(3)-1), op(opI32Eq+opcode(g.IntN(10)), 0)},
		}[g.IntN(4)]...)
	}
	return code
}

func (g generator) statement(ahead int64) []instruction {
	const i64Store, i32Add = 0x37, 0x6a
	switch g.IntN(6) {
	case 0:
		return append(g.value(2), op(opLocalSet, g.local()))
	case 1:
		return append(g.value(1), op(opWrap, 0), op(opI32Const, 32), op(i32Add, 0), op(opLocalSet, sp))
	case 2:
		return append(g.condition(1), block(opIf),
			op(opLocalGet, fuel), op(opI32Const, 50), op(opI32Eq, 0), op(opBrIf, ahead+2),
			op(opLocalGet, fuel), op(opI32Const, 1), op(i32Add, 0), op(opLocalSet, fuel),
			op(opI32Const, g.Int64N(2*g.segments+2)), op(opLocalSet, 0), op(opBr, ahead+1), op(opEnd, 0))
	}
	return slices.Concat(g.address(), g.value(2), []instruction{op(i64Store, g.Int64N(64))})
}

func (g generator) module() []byte {
	code := []instruction{op(opI32Const, 32), op(opLocalSet, sp), block(opBlock), block(opLoop)}
	table := []byte{byte(2*g.segments - 1)}
	for i := range g.segments {
		code, table = append(code, block(opBlock)), append(table, byte(i), byte(i))
	}
	code = append(code, op(opLocalGet, 0), instruction{op: opBrTable, raw: string(table)})
	for ahead := g.segments - 1; ahead >= 0; ahead-- {
		code = append(code, op(opEnd, 0))
		for range g.IntN(10) {
			code = append(code, g.statement(ahead)...)
		}
	}
	body := []byte("\x02\x02\x7f\x03\x7e")
	for _, in := range append(code, op(opEnd, 0), op(opEnd, 0), op(opEnd, 0)) {
		body = in.appendTo(body)
	}
	// One page of memory, and the function as "f".
	module := "\x00asm\x01\x00\x00\x00\x00\x0b\x0a" + goMark + "\x01\x05\x01\x60\x01\x7f\x00\x03\x02\x01\x00\x05\x03\x01\x00\x01\x07\x05\x01\x01f\x00\x00\x0a"
	return appendSized([]byte(module), appendSized([]byte{1}, body))
}

func TestRandomFunctionsComputeTheSame(t *testing.T) {
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	memoryAfter := func(module []byte, segments int64) []byte {
		instance, err := runtime.Instantiate(t.Context(), module)
		for number := uint64(0); err == nil && number < uint64(2*segments); number++ {
			_, err = instance.ExportedFunction("f").Call(t.Context(), number)
		}
		if err != nil {
			t.Fatal(err)
		}
		memory, _ := instance.Memory().Read(0, 2*limit)
		return memory
	}
	for seed := range uint64(300) {
		g := generator{rand.New(rand.NewPCG(seed, 0)), 1 + int64(seed%9)}
		module := g.module()
		optimized := Module(module)
		if bytes.Equal(module, optimized) {
			t.Fatalf("seed %d: nothing was rewritten", seed)
		}
		if !bytes.Equal(memoryAfter(module, g.segments), memoryAfter(optimized, g.segments)) {
			t.Fatalf("seed %d: the results differ", seed)
		}
	}
}

func TestOtherCompilersAreLeftAlone(t *testing.T) {
	module := bytes.Replace(generator{rand.New(rand.NewPCG(1, 1)), 5}.module(), []byte(goMark), []byte("not by Go!"), 1)
	if !bytes.Equal(Module(module), module) {
		t.Error("the module was changed")
	}
}

// If Go's compiler changes its ways, guests get slower and nothing else fails.
func TestGosFunctionsAreUnderstood(t *testing.T) {
	module, err := guesttest.Build(t.Context(), guesttest.Filter)
	if err != nil {
		t.Fatal(err)
	}
	entryTest := []byte{byte(opLocalGet), 0, byte(opI32Const), 0, byte(opI32Eq), byte(opBrIf), 0}
	dispatchers, rewritten := bytes.Count(module, []byte{typeEmpty, byte(opLocalGet), 0, byte(opBrTable)}), bytes.Count(Module(module), entryTest)
	if dispatchers < 1000 || rewritten < dispatchers*9/10 {
		t.Errorf("%d of %d functions were rewritten", rewritten, dispatchers)
	}
}

func TestSignedNumbers(t *testing.T) {
	for n, encoded := range map[int64]string{0: "\x00", 63: "\x3f", 64: "\xc0\x00", -64: "\x40", -65: "\xbf\x7f", math.MinInt64: "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f"} {
		r := reader{data: []byte(encoded)}
		if got := appendSigned(nil, n); string(got) != encoded || r.signed() != n || r.bad {
			t.Errorf("%d is written as %x, or misread", n, got)
		}
	}
}

func FuzzModule(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		module := generator{r, 3}.module()
		module[r.IntN(len(module))] = byte(r.Uint32())
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		if size := len(Module(module)); size > 10*len(module) {
			t.Errorf("%d bytes grew to %d", len(module), size)
		}
	})
}
