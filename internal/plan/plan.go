// Package plan describes a job as a graph of stages.
//
// A plan is made once, from the job's request and its input alone. It does not
// depend on the machines that will run it, so neither does the result.
package plan

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/keys"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/shuffle"
	"github.com/motley/motley/internal/tuple"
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
	TempBytes   int64         // that a guest may keep in /tmp
	OutputBytes int64         `cbor:",omitempty"` // that a task may emit, and log; 0 for limits that grow with its input

	SkipRecords int64 // how many bad ones the maps may leave out together
	SkipFiles   bool
	Hadoop      bool // guests get Hadoop's task variables

	SideFiles []input.File // from which each node fills FilesDir; those of one name are joined

	// Family, if set, stands for all the modules of a workflow, whose tasks may then share workers.
	Family string `cbor:",omitempty"`

	// These are set in a cluster, where files are stored ones.
	Owner  string
	Intent layout.Intent // under which the result is written
}

// SideFilesByName returns the files that make up each one that guests see.
func (s Settings) SideFilesByName() map[string][]input.File {
	byName := map[string][]input.File{}
	for _, f := range s.SideFiles {
		byName[f.Name] = append(byName[f.Name], f)
	}
	return byName
}

// DefaultTempBytes stands for a TempBytes of 0.
const DefaultTempBytes = 1 << 30

// BaseOutputBytes is what an OutputBytes of 0 allows a task that has no input.
const BaseOutputBytes = 16 << 30

// MaxSideFiles keeps their list, which travels with every task, small.
const MaxSideFiles = 2000

// MaxModuleBytes is the size of the largest module.
const MaxModuleBytes = 256 << 20

// A Module is a WebAssembly program.
type Module struct {
	Name   string // as the user knows it
	Path   string
	Digest string // names its contents, and its compiled code

	Stored layout.FileID // in place of Path, in a cluster
	Size   int64
	Sum    string `cbor:",omitempty"` // the digest of that file
}

// Contents returns what is the same only for modules with the same bytes.
func (m Module) Contents() string { return cmp.Or(m.Sum, m.Digest) }

// A Stage is a number of tasks that do the same work on different input.
type Stage struct {
	Tasks  int
	Inputs []Input
	Work   Work

	// Only, if set, is the one task that is run, of so many as Tasks had been.
	Only *Place `cbor:",omitempty"`
}

// A Place says which task one is, and how many its stage has.
type Place struct {
	Stage           StageID
	Index, Siblings int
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
	Named  Tag = "named"  // the files that the data's tuples name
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
	// Survey finds where the rows of CSV files start, and their columns.
	Survey Kind = "survey"
	// Sample maps some of the input, and chooses bounds from the keys.
	Sample Kind = "sample"
	// Map runs the mapper, then the combiners.
	Map Kind = "map"
	// Reduce sorts its input and runs the reducer.
	Reduce Kind = "reduce"

	// Divide cuts a relation into batches.
	Divide Kind = "divide"

	// Copy makes a part of a file, as it is.
	Copy Kind = "copy"
)

// Work is what each task of a stage does.
type Work struct {
	Kind      Kind
	Program   Program
	Combiners []Program     // that the mapper's output, or the reducer's input, passes through
	KeyFields int           // in what a filter prints
	Order     shuffle.Order // in which reducers and combiners get records
	KeyOrder  keys.Order    // in which reducers get keys

	Sources []Source // or none, for lines that Program maps
	Largest int      // the source whose maps come last
	Tagged  bool     // each value starts with its source's tag
	Limit   int64    // of the records that a map reads, if it is not 0

	// Output goes into Partitions partitions: by range if the stage has Bounds,
	// else by hash. With none it is a part of the result, in OutputDir.
	OutputDir       string
	Partitions      int
	PartitionFields int         // of the key, or 0 for all
	HadoopHash      *keys.Order // in place of those

	Compression     Compression
	OutputSeparator string // between key and value, if it is not a tab

	// These are for workflows.
	Query    *Query       `cbor:",omitempty"` // in place of the mapper
	Steps    []Step       `cbor:",omitempty"` // that the mapper's or reducer's output passes through
	Batching *Batching    `cbor:",omitempty"`
	Relation bool         `cbor:",omitempty"` // parts are known by their digests
	Fields   tuple.Schema `cbor:",omitempty"` // of those, if they have any
}

// MakesPart reports whether each task writes a part of the job's result.
func (w Work) MakesPart() bool {
	return w.Partitions == 0 && w.Kind != Describe && w.Kind != Survey && w.Kind != Divide
}

// ReadsRows reports whether any source is read as more than lines.
func (w Work) ReadsRows() bool {
	return slices.ContainsFunc(w.Sources, func(s Source) bool {
		return s.Format.Columns != nil || cmp.Or(s.Format.Kind, input.Lines) != input.Lines
	})
}

// Source returns one of the sources, with its mapper.
func (w Work) Source(index int) (s Source) {
	if index < len(w.Sources) {
		s = w.Sources[index]
	}
	s.Map = cmp.Or(s.Map, w.Program)
	return s
}

// A Source is one of a job's inputs: how its files are read and mapped.
type Source struct {
	Tag    string
	Format input.Format
	Map    Program // if it is not the job's own

	AllColumns bool // the format's are those of the first file
	Rows       bool // the mapper takes each field as a record
}

// A Compression is gzip, zstd or none.
type Compression string

// Extension returns what the names of parts end in.
func (c Compression) Extension() string {
	return map[Compression]string{"gzip": ".gz", "zstd": ".zst"}[c]
}

// A Program is a built-in or a module. The zero Program is none.
type Program struct {
	Builtin builtin.Name
	Module  Module
	SDK     bool // the module speaks the guest protocol, and is not a plain filter

	Usage Usage
}

// A Usage is how a job uses a program.
type Usage struct {
	Template string `json:"template,omitempty" maxLength:"65536" doc:"Of the built-in extract"`
	Args     string `json:"args,omitempty" maxLength:"65536" doc:"For this program alone, as on a command line"`

	// A filter with these is treated as Hadoop Streaming would treat it.
	InputSeparator  string `json:"input_separator,omitempty" maxLength:"100" doc:"What a filter reads between key and value"`
	OutputSeparator string `json:"output_separator,omitempty" maxLength:"100" doc:"What it prints between fields; every record then has a value"`
	KeyFields       int    `json:"key_fields,omitempty" minimum:"0" maximum:"1000000" doc:"Of what it prints, in place of the job's"`
}

var word = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)

var quoted = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)

// SplitArgs splits a command line at the spaces that are outside quotes.
func SplitArgs(line string) (args []string) {
	for _, w := range word.FindAllString(line, -1) {
		args = append(args, quoted.ReplaceAllString(w, "$1$2"))
	}
	return args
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
		for source := range max(len(stage.Work.Sources), 1) {
			guests, programs := 0, append([]Program{stage.Work.Source(source).Map}, stage.Work.Combiners...)
			for _, step := range stage.Work.Steps {
				programs = append(programs, step.Program)
			}
			for _, p := range programs {
				if p.IsGuest() {
					guests++
				}
			}
			if stage.Work.Query != nil {
				guests++
			}
			most = max(most, guests)
		}
	}
	return j.Settings.TaskMemory(most)
}

// TaskMemory returns the memory of a task that has so many guests at once.
func (s Settings) TaskMemory(guests int) int64 {
	return int64(guests)*s.MemoryBytes + Arenas*int64(s.BufferBytes)
}
