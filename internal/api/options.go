package api

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/motley/motley/internal/keys"
	"github.com/motley/motley/internal/plan"
)

// The defaults of JobOptions.
const (
	DefaultMemoryBytes = 512 << 20
	DefaultBufferBytes = 128 << 20
	DefaultTimeout     = 10 * time.Minute
)

// JobOptions are the flags of "motley run" that name no file. Zero stands for
// the default.
type JobOptions struct {
	Args            []string `json:"args,omitempty"`
	Env             []string `json:"env,omitempty" doc:"KEY=VALUE"`
	Seed            *uint64  `json:"seed,omitempty"`
	MemoryBytes     int64    `json:"memory_bytes,omitempty" minimum:"65536" maximum:"2147483648"`
	BufferBytes     int      `json:"buffer_bytes,omitempty" minimum:"1024" maximum:"4294967296"`
	TimeoutSeconds  float64  `json:"timeout_seconds,omitempty" minimum:"0" maximum:"9e9"`
	SplitSize       int64    `json:"split_size,omitempty" minimum:"0" maximum:"4e18"`
	Tasks           int      `json:"tasks,omitempty" minimum:"0" maximum:"1000000" doc:"Maps to run with no input"`
	Reducers        int      `json:"reducers,omitempty" minimum:"0" maximum:"10000"`
	KeyFields       int      `json:"key_fields,omitempty" minimum:"0"`
	PartitionFields int      `json:"partition_fields,omitempty" minimum:"0"`
	Sorted          bool     `json:"sorted,omitempty"`
	SortValues      bool     `json:"sort_values,omitempty"`
	Numeric         bool     `json:"numeric,omitempty"`
	Reverse         bool     `json:"reverse,omitempty"`
	SortKeys        []string `json:"sort_keys,omitempty" maxItems:"100" doc:"Ranges of key fields, as for sort -k"`
	TempBytes       int64    `json:"temp_bytes,omitempty" minimum:"0" maximum:"1e15"`
	MaxOutputBytes  int64    `json:"max_output_bytes,omitempty" minimum:"0" maximum:"1e15" doc:"That each task may emit"`
	Sample          int      `json:"sample,omitempty" minimum:"0" doc:"Records of each input to read, if not all"`
	SkipBadRecords  int      `json:"skip_bad_records,omitempty" minimum:"0"`
	SkipBadFiles    bool     `json:"skip_bad_files,omitempty"`
	Compress        string   `json:"compress,omitempty" enum:"gzip,zstd"`

	Streaming *Streaming `json:"streaming,omitempty" doc:"Makes the job behave as one of Hadoop Streaming"`
}

// Streaming is what only "motley streaming" sets.
type Streaming struct {
	Maps            int      `json:"maps,omitempty" minimum:"0" maximum:"1000000" doc:"About how many there should be"`
	KeySeparator    string   `json:"key_separator,omitempty" maxLength:"100" doc:"Of the fields that sort_keys and partition_keys count"`
	PartitionKeys   []string `json:"partition_keys,omitempty" maxItems:"100"`
	OutputSeparator string   `json:"output_separator,omitempty" maxLength:"100"`
}

// maxGuestText limits arguments and environment, which travel with every task.
const maxGuestText = 1 << 20

// Check finds the faults that the limits on each option do not.
func (o JobOptions) Check() error {
	for _, pair := range o.Env {
		if strings.Index(pair, "=") < 1 {
			return fmt.Errorf("--env %q is not KEY=VALUE", pair)
		}
	}
	_, err := keys.ParseRanges(slices.Concat(o.SortKeys, cmp.Or(o.Streaming, &Streaming{}).PartitionKeys))
	switch {
	case err != nil:
		return err
	case o.Compress != "" && plan.Compression(o.Compress).Extension() == "":
		return fmt.Errorf("--compress must be gzip or zstd, not %.50q", o.Compress)
	case o.Sample > 0 && o.Tasks > 0:
		return errors.New("--sample takes some of the input, and a job of --tasks has none")
	case o.Sorted && o.PartitionFields > 0:
		return errors.New("--sorted divides whole keys by range, so it cannot have --partition-fields too")
	case len(strings.Join(o.Args, " "))+len(strings.Join(o.Env, " ")) > maxGuestText:
		return errors.New("arguments and --env come to more than the limit of 1 MiB; use --file")
	}
	return nil
}

// Request returns a request that lacks only its files and programs, from options that
// have been checked.
func (o JobOptions) Request() plan.Request {
	r := plan.Request{
		Settings: plan.Settings{
			Args:        o.Args,
			Env:         o.Env,
			Seed:        *cmp.Or(o.Seed, new(rand.Uint64())),
			MemoryBytes: cmp.Or(o.MemoryBytes, DefaultMemoryBytes),
			BufferBytes: cmp.Or(o.BufferBytes, DefaultBufferBytes),
			Timeout:     cmp.Or(time.Duration(o.TimeoutSeconds*float64(time.Second)), DefaultTimeout),
			TempBytes:   o.TempBytes,
			OutputBytes: o.MaxOutputBytes,
			SkipRecords: int64(o.SkipBadRecords),
			SkipFiles:   o.SkipBadFiles,
		},
		Tasks: o.Tasks, SplitSize: o.SplitSize, Reducers: o.Reducers,
		KeyFields: o.KeyFields, PartitionFields: o.PartitionFields, Sorted: o.Sorted, SortValues: o.SortValues,
		KeyOrder: keys.Order{Numeric: o.Numeric, Reverse: o.Reverse}, Sample: int64(o.Sample), Compression: plan.Compression(o.Compress),
	}
	r.KeyOrder.Ranges, _ = keys.ParseRanges(o.SortKeys)
	if s := o.Streaming; s != nil {
		r.Settings.Hadoop, r.Maps, r.KeyOrder.Separator, r.OutputSeparator = true, s.Maps, s.KeySeparator, s.OutputSeparator
		r.HadoopHash = &keys.Order{Separator: s.KeySeparator}
		r.HadoopHash.Ranges, _ = keys.ParseRanges(s.PartitionKeys)
	}
	return r
}
