// Package plan describes a job as a graph of stages.
//
// A plan is made once, from the job's request and its input alone. It does not
// depend on the machines that will run it, so neither does the result.
package plan

import (
	"time"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/shuffle"
)

// A Job is a plan. A stage reads only earlier stages, and the last one makes
// the job's result.
type Job struct {
	Settings Settings
	Stages   []Stage
}

// Settings are what all the tasks of a job share.
type Settings struct {
	Modules     []Module
	Args        []string
	Env         []string // KEY=VALUE
	FilesDir    string   // holds the side files, if there are any
	Seed        uint64
	MemoryBytes int64         // of one guest
	BufferBytes int           // of one sort or hash table
	Timeout     time.Duration // that a guest may go without progress

	// These are set in a cluster, where files are stored ones.
	Owner     string
	SideFiles []input.File  // from which each node fills FilesDir
	Intent    layout.Intent // under which the result is written
}

// MaxModuleBytes is the size of the largest module.
const MaxModuleBytes = 256 << 20

// A Module is a WebAssembly program.
type Module struct {
	Name   string // as the user knows it
	Path   string
	Digest string // names its contents, and its compiled code

	Stored layout.FileID // in place of Path, in a cluster
	Size   int64
}

// A Stage is a number of tasks that do the same work on different input.
type Stage struct {
	Tasks  int
	Inputs []Input
	Work   Work
}

// An Input is either files or the output of an earlier stage.
type Input struct {
	Tag    Tag
	Edge   Edge
	Splits []input.Split // for Files, one for each task
	From   StageID       // otherwise
}

// A Tag tells a task what an input is for.
type Tag string

// The tags of a stage's inputs.
const (
	Data   Tag = "data"
	Bounds Tag = "bounds" // between the key ranges of sorted output
)

// An Edge says which part of an input each task reads.
type Edge uint8

const (
	// Files gives task i split i.
	Files Edge = iota
	// Partitioned gives task i partition i of every task's output.
	Partitioned
	// Broadcast gives every task the one partition of every task's output.
	Broadcast
)

// A Kind is what the tasks of a stage do.
type Kind string

const (
	// Describe asks an SDK job what it consists of.
	Describe Kind = "describe"
	// Sample maps some of the input, and chooses bounds from the keys.
	Sample Kind = "sample"
	// Map runs the mapper, then the combiners.
	Map Kind = "map"
	// Reduce sorts its input and runs the reducer.
	Reduce Kind = "reduce"
)

// Work is what each task of a stage does.
type Work struct {
	Kind      Kind
	Program   Program
	Combiners []Program     // that the mapper's output, or the reducer's input, passes through
	KeyFields int           // in what a filter prints
	Order     shuffle.Order // in which reducers and combiners get records

	// Output goes into Partitions partitions: by range if the stage has Bounds,
	// else by hash. With none it is a part of the result, in OutputDir.
	OutputDir       string
	Partitions      int
	PartitionFields int // of the key, or 0 for all
}

// MakesPart reports whether each task writes a part of the job's result.
func (w Work) MakesPart() bool { return w.Partitions == 0 && w.Kind != Describe }

// A Program is a built-in or a module. The zero Program is none.
type Program struct {
	Builtin builtin.Reducer
	Module  Module
	SDK     bool // the module speaks the guest protocol, and is not a plain filter
}

// IsGuest reports whether p is a module.
func (p Program) IsGuest() bool { return p.Module != Module{} }

// IsZero reports whether p is no program.
func (p Program) IsZero() bool { return p == Program{} }

// Arenas is how many times BufferBytes a task's buffers may come to.
const Arenas = 2

// TaskMemory returns the most memory that a task of j needs: its guests and
// the host's buffers.
func (j Job) TaskMemory() int64 {
	most := 0
	for _, stage := range j.Stages {
		guests := 0
		for _, p := range append([]Program{stage.Work.Program}, stage.Work.Combiners...) {
			if p.IsGuest() {
				guests++
			}
		}
		most = max(most, guests)
	}
	return j.Settings.TaskMemory(most)
}

// TaskMemory returns the memory of a task that has so many guests at once.
func (s Settings) TaskMemory(guests int) int64 {
	return int64(guests)*s.MemoryBytes + Arenas*int64(s.BufferBytes)
}
