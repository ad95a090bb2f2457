package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/builtin"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/wasm"
)

const reducesProperty = "mapreduce.job.reduces"

// newNames has the present name of each property that had another in Hadoop 1.
var newNames = map[string]string{
	"mapred.reduce.tasks":                 reducesProperty,
	"mapred.map.tasks":                    "mapreduce.job.maps",
	"mapred.job.name":                     "mapreduce.job.name",
	"mapred.job.queue.name":               "mapreduce.job.queuename",
	"mapred.job.priority":                 "mapreduce.job.priority",
	"mapred.task.timeout":                 "mapreduce.task.timeout",
	"mapred.job.map.memory.mb":            "mapreduce.map.memory.mb",
	"mapred.job.reduce.memory.mb":         "mapreduce.reduce.memory.mb",
	"mapred.max.split.size":               "mapreduce.input.fileinputformat.split.maxsize",
	"mapred.input.dir.recursive":          "mapreduce.input.fileinputformat.input.dir.recursive",
	"mapred.output.compress":              "mapreduce.output.fileoutputformat.compress",
	"mapred.output.compression.codec":     "mapreduce.output.fileoutputformat.compress.codec",
	"mapred.textoutputformat.separator":   "mapreduce.output.textoutputformat.separator",
	"mapred.output.key.comparator.class":  "mapreduce.job.output.key.comparator.class",
	"mapred.text.key.comparator.options":  "mapreduce.partition.keycomparator.options",
	"mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
	"map.output.key.field.separator":      "mapreduce.map.output.key.field.separator",
}

// hadoopsOwn matches the properties that would change what Hadoop does. Any other is
// only for the job's programs to read.
var hadoopsOwn = regexp.MustCompile(`^(mapred|mapreduce|stream|dfs|fs|io|yarn|hadoop|textinputformat|aggregate|num\.key|map\.output|reduce\.output)\.`)

// A propertyReader notes which properties have been honoured, and the first wrong value.
type propertyReader struct {
	unread map[string]string
	err    error
}

func (r *propertyReader) text(name, otherwise string) string {
	value, given := r.unread[name]
	if delete(r.unread, name); !given {
		return otherwise
	}
	return value
}

func (r *propertyReader) refuse(name, value, why string) {
	r.err = cmp.Or(r.err, fmt.Errorf("-D %s=%s: %s", name, value, why))
}

func (r *propertyReader) number(name string, otherwise, least, most int) int {
	value := r.text(name, strconv.Itoa(otherwise))
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if n != otherwise && (n < least || n > most) || err != nil {
		r.refuse(name, value, fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	return n
}

// choice returns which of choices a property is, by default the first.
func (r *propertyReader) choice(name string, choices ...string) int {
	value := r.text(name, choices[0])
	i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(value, c) || isClass(value, c) })
	if i < 0 {
		r.refuse(name, value, "only these are supported: "+strings.Join(choices, ", "))
	}
	return max(i, 0)
}

func (r *propertyReader) separator(name string) string {
	value := r.text(name, "\t")
	if value == "" || len(value) > 100 || strings.ContainsAny(value, "\r\n") {
		r.refuse(name, value, "must be from 1 to 100 bytes, with no line end")
	}
	return value
}

var keyOption = regexp.MustCompile(`^\s*-(?:k\s*(\S+)|([nr]{1,2})\b)`)

// keyOptions reads such options as "-k2,2nr -k1,1" and "-n".
func (r *propertyReader) keyOptions(name string) (ranges []string, flags string) {
	value := r.text(name, "")
	for rest := value; strings.TrimSpace(rest) != ""; {
		m := keyOption.FindStringSubmatch(rest)
		if m == nil {
			r.refuse(name, value, "only -k, -n and -r are supported")
			break
		}
		if flags, rest = flags+m[2], rest[len(m[0]):]; m[1] != "" {
			ranges = append(ranges, m[1])
		}
	}
	return ranges, flags
}

func (s *streaming) useProperties() error {
	r := &propertyReader{unread: maps.Clone(s.properties)}
	s.useFields(r)
	s.useKeys(r)
	s.useResources(r)
	for _, name := range slices.Sorted(maps.Keys(r.unread)) {
		if hadoopsOwn.MatchString(name) {
			return cmp.Or(r.err, fmt.Errorf("-D %s is not supported", name))
		}
	}
	// Programs find each property among their variables, under both of its names.
	var env []string
	for name, value := range s.properties {
		env = append(env, variableName(name)+"="+value)
	}
	for old, name := range newNames {
		if value, given := s.properties[name]; given {
			env = append(env, variableName(old)+"="+value)
		}
	}
	slices.Sort(env)
	s.Env = append(env, s.Env...)
	return r.err
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]`)

func variableName(property string) string { return notInName.ReplaceAllString(property, "_") }

func (s *streaming) useFields(r *propertyReader) {
	const mostFields = 1_000_000
	s.common.mapper.OutputSeparator = r.separator("stream.map.output.field.separator")
	s.common.mapper.KeyFields = r.number("stream.num.map.output.key.fields", 1, 1, mostFields)
	in, out := r.separator("stream.reduce.input.field.separator"), r.separator("stream.reduce.output.field.separator")
	fields := r.number("stream.num.reduce.output.key.fields", 1, 1, mostFields)
	for _, p := range []*program{&s.combine, &s.reduce} {
		if p.name != "" && p.name != string(builtin.Aggregate) {
			p.InputSeparator, p.OutputSeparator, p.KeyFields = in, out, fields
		}
	}
	if s.combine.isBuiltin() {
		s.combine = program{} // cat combines nothing
	}
	s.Streaming.OutputSeparator = r.separator("mapreduce.output.textoutputformat.separator")
	if s.Reducers = r.number(reducesProperty, 1, 0, plan.MaxReducers); s.Reducers == 0 {
		s.combine, s.reduce = program{}, program{}
	}
}

func (s *streaming) useKeys(r *propertyReader) {
	const comparator, comparing = "mapreduce.job.output.key.comparator.class", "mapreduce.partition.keycomparator.options"
	const partitioning, leading = "mapreduce.partition.keypartitioner.options", "num.key.fields.for.partition"
	s.Streaming.KeySeparator = r.separator("mapreduce.map.output.key.field.separator")

	ranges, flags := r.keyOptions(comparing)
	if r.choice(comparator, "Text$Comparator", "KeyFieldBasedComparator") == 0 && (ranges != nil || flags != "") {
		r.refuse(comparing, s.properties[comparing], "it needs -D "+comparator+"=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator")
	} else if s.Reducers > 0 {
		s.SortKeys, s.Numeric, s.Reverse = ranges, strings.Contains(flags, "n"), strings.Contains(flags, "r")
	}

	ranges, _ = r.keyOptions(partitioning)
	if n := r.number(leading, 0, 1, 999_999); n > 0 {
		ranges = []string{fmt.Sprint("1,", n)}
	}
	switch byFields := isClass(s.partitioner, "KeyFieldBasedPartitioner"); {
	case byFields:
		s.Streaming.PartitionKeys = ranges
		if ranges == nil {
			s.Streaming.PartitionKeys = []string{"1"}
		}
	case s.partitioner != "" && !isClass(s.partitioner, "HashPartitioner"):
		r.err = cmp.Or(r.err, fmt.Errorf("-partitioner %s is not supported; only KeyFieldBasedPartitioner is", s.partitioner))
	case ranges != nil:
		r.err = cmp.Or(r.err, errors.New("the partitioner's options need -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"))
	}
}

func (s *streaming) useResources(r *propertyReader) {
	const mostMegabytes, year = 1 << 20, 365 * 24 * time.Hour
	s.name = r.text("mapreduce.job.name", "")
	if s.pool = r.text("mapreduce.job.queuename", ""); s.pool == "default" {
		s.pool = ""
	}
	priorities := []string{"NORMAL", "VERY_LOW", "LOW", "HIGH", "VERY_HIGH"}
	s.priority, _ = api.ParsePriority(strings.ReplaceAll(strings.ToLower(priorities[r.choice("mapreduce.job.priority", priorities...)]), "_", "-"))
	s.timeout = cmp.Or(time.Duration(r.number("mapreduce.task.timeout", int(s.timeout.Milliseconds()), 0, int(year.Milliseconds())))*time.Millisecond, year)
	s.TimeoutSeconds = s.timeout.Seconds()
	s.MemoryBytes = min(wasm.MaxMemoryBytes, int64(max(r.number("mapreduce.map.memory.mb", 0, 1, mostMegabytes), r.number("mapreduce.reduce.memory.mb", 0, 1, mostMegabytes)))<<20)
	s.Streaming.Maps = r.number("mapreduce.job.maps", 0, 1, input.MaxSplits)
	s.SplitSize = int64(r.number("mapreduce.input.fileinputformat.split.maxsize", 0, 1, 1<<50))
	r.choice("mapreduce.input.fileinputformat.input.dir.recursive", "true")
	codec := r.choice("mapreduce.output.fileoutputformat.compress.codec", "DefaultCodec", "GzipCodec", "ZStandardCodec")
	if r.choice("mapreduce.output.fileoutputformat.compress", "false", "true") == 1 {
		if s.Compress = [...]string{"", "gzip", "zstd"}[codec]; codec == 0 {
			r.refuse("mapreduce.output.fileoutputformat.compress", "true", "it needs the codec GzipCodec or ZStandardCodec")
		}
	}
}
