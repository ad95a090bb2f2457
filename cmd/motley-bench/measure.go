package main

import (
	"bufio"
	"bytes"
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"github.com/zeebo/xxh3"
)

// A measurement is how one contender did.
type measurement struct {
	times      []time.Duration // sorted
	peakMemory int64
	output     fingerprint
}

func (m measurement) median() time.Duration {
	return (m.times[(len(m.times)-1)/2] + m.times[len(m.times)/2]) / 2
}

func (b *bench) measure(ctx context.Context, c contender, w workload, input string) (measurement, error) {
	output := filepath.Join(b.dir, "output")
	defer os.RemoveAll(output)
	m, err := b.repeat(ctx, func() error { return c.run(ctx, input, output) }, func() error { return os.RemoveAll(output) })
	if err == nil {
		m.output, err = fingerprint{floats: w.flowInput != ""}.of(output, w.ordered)
	}
	return m, err
}

// repeat calls run once to warm up, while watching its memory, and then times it.
func (b *bench) repeat(ctx context.Context, run, reset func() error) (m measurement, err error) {
	for round := range 1 + b.rounds {
		if err := reset(); err != nil {
			return m, err
		}
		start := time.Now()
		if round == 0 {
			m.peakMemory, err = watchMemory(ctx, run)
		} else {
			err = run()
			m.times = append(m.times, time.Since(start))
		}
		if err != nil {
			return m, err
		}
	}
	slices.Sort(m.times)
	return m, nil
}

// watchMemory returns the most resident memory that this process's descendants
// held together while run ran.
func watchMemory(ctx context.Context, run func() error) (peak int64, err error) {
	done := make(chan error, 1)
	go func() { done <- run() }()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	ours := map[int32]bool{int32(os.Getpid()): true}
	for {
		select {
		case err := <-done:
			return peak, err
		case <-ticker.C:
			peak = max(peak, descendantMemory(ctx, ours))
		}
	}
}

// descendantMemory notes in ours which processes it has found to be descendants.
func descendantMemory(ctx context.Context, ours map[int32]bool) (total int64) {
	pids, _ := process.PidsWithContext(ctx) // a missed sample does no harm
	slices.Sort(pids)
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if _, known := ours[pid]; !known {
			parent, _ := p.PpidWithContext(ctx)
			ours[pid] = ours[parent]
		}
		if ours[pid] && int(pid) != os.Getpid() {
			if memory, err := p.MemoryInfoWithContext(ctx); err == nil {
				total += int64(memory.RSS)
			}
		}
	}
	return total
}

// A fingerprint stands for the lines of an output folder.
type fingerprint struct {
	lines int64
	hash  uint64

	// With floats, a number ends each line. It is left out of the hash, and added to the
	// total with a weight that the rest of the line decides.
	floats bool
	total  float64
}

func (f fingerprint) agrees(other fingerprint) bool {
	return f.lines == other.lines && f.hash == other.hash && math.Abs(f.total-other.total) <= 1e-8*math.Abs(f.total)
}

func fingerprintOf(dir string, ordered bool) (fingerprint, error) {
	return fingerprint{}.of(dir, ordered)
}

func (f fingerprint) of(dir string, ordered bool) (fingerprint, error) {
	parts, err := os.ReadDir(dir)
	for _, part := range parts {
		if name := part.Name(); err == nil && name[0] != '.' && name[0] != '_' {
			err = f.addFile(filepath.Join(dir, name), ordered)
		}
	}
	return f, err
}

func (f *fingerprint) addFile(path string, ordered bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for ; lines.Scan(); f.lines++ {
		if tab := bytes.LastIndexByte(lines.Bytes(), '\t'); f.floats {
			hash := xxh3.Hash(lines.Bytes()[:tab+1])
			x, err := strconv.ParseFloat(string(lines.Bytes()[tab+1:]), 64)
			if f.hash, f.total = f.hash+hash, f.total+x*float64(hash>>54); err != nil {
				return err
			}
		} else if ordered {
			f.hash = xxh3.HashSeed(lines.Bytes(), f.hash)
		} else {
			f.hash += xxh3.Hash(lines.Bytes())
		}
	}
	return lines.Err()
}
