package flow

import (
	"fmt"
	"strings"
	"testing"
)

const head = `parameters: {p: 1}
inputs:
  t: {path: t.csv, fields: {k: string, n: integer, x: float}}
  u: {path: u.csv, fields: {k: integer}}
  raw: raw.txt
activities:
`

func TestFaultsHaveALineAndACause(t *testing.T) {
	const loop = "  l:\n    from: t\n    loop:\n      limit: 2\n      activities: {b: {filter: f, from: l}, c: {map: m, from: l, adds: {y: float}}}\n"
	for body, want := range map[string]string{
		"  a: {filter: f, from: b}\n  b: {filter: f, from: a}":                         "8: b: there is a cycle: a, which reads b, which reads a",
		"  a: {filter: f, from: a}":                                                    "7: a: there is a cycle",
		"  a:\n    filter: f\n    form: t":                                             `9: "form" is not one of args,`,
		"  a:\n    filter: f\n    from: v":                                             `9: a: there is no relation "v", only a, raw, t, u`,
		"  a:\n    filter: f\n    from: t\n    reads: [k, m]":                          `10: a: in t, there is no field "m", only k, n, x`,
		"  a: {filter: f, map: m, from: t}":                                            "7: a must have exactly one of the keys",
		"  a: {filter: f, from: raw}":                                                  "7: a: raw has no fields, and a filter needs them; declare them at line 5",
		"  a: {filter: f, from: [t, u]}":                                               "reads one relation",
		"  a: {filter: f}":                                                             "it needs from",
		"  T: {filter: f, from: t}":                                                    "7: T: line 3 has that name too",
		"  a: {filter: f, from: t}\n  a: {filter: g, from: t}":                         "8: a is given twice",
		"  a: {map: m, from: t}":                                                       "it needs adds",
		"  a: {map: words, from: t}":                                                   "the built-in words can be part of a job",
		"  a: {map: m, from: t, adds: {y: int}}":                                       "the type of y must be one of [string text integer float file]",
		"  a: {reduce: r, from: t, adds: {y: float}}":                                  "it needs by",
		"  a: {reduce: sum, from: t, by: n, reads: k, adds: {y: float}}":               "sum reads one field that is a number, and not {k: string}",
		"  a: {reduce: sum, from: t, by: k, reads: x, adds: {y: integer}}":             "sum adds one field of type float",
		"  a: {sr-query: SELECT m FROM t, from: t}":                                    "7: a: no such column: m",
		"  a: {sr-query: SELECT * FROM u, from: t}":                                    "no such table: u",
		"  a: {sr-query: SELECT n + 1 FROM t, from: t}":                                `the column "n + 1" is computed`,
		"  a: {sr-query: SELECT k FROM t, from: t, fields: {k: float}}":                "k is of type float, and the query's column k is of type string",
		"  a: {sr-query: 'SELECT n, x FROM t', from: t, fields: {x: float, n: float}}": "give them in one order",
		"  a: {sr-query: 'SELECT k FROM t WHERE n > :q', from: t}":                     `there is no parameter "q"`,
		"  a: {sr-query: 'SELECT k FROM t WHERE n > ${p}', from: t}":                   "write the parameter ${p} as :p",
		"  a: {sr-query: DROP TABLE t, from: t}":                                       "one SELECT",
		"  a: {mr-query: 'SELECT x FROM t, u', from: [t, u], by: k}":                   "the key is {k: string} in t, and {k: integer} in u",
		"  a: {job: {map: 'fields:m'}, from: t}":                                       `there is no column "m"`,
		"  a: {job: {reduce: join}, from: t}":                                          "join needs two or more",
		"  a: {job: {map: {u: words}}, from: t}":                                       "a mapper for u, which is not under from",
		"  a: {filter: '${q}', from: t}":                                               `7: there is no parameter "q", only p`,
		"  a: {filter: ${p}, from: t}":                                                 `write "${NAME}" in quotes`,
		"  a: &a {filter: *a}":                                                         "aliases written out",
		loop + "      next: c":                                                         "12: l: c must have the fields that the loop starts from",
		loop + "      next: b\n      until: d.n > 0":                                   `13: l: in the loop, there is no relation "d"`,
		loop + "      next: b\n      until: b.n":                                       "13: until must be ACTIVITY.COUNTER",
		loop + "      next: b\noutputs: {b: x}":                                        "13: output: b is within the loop l",
		"outputs: {t: 'dfs:/o', u: 'dfs:o/'}":                                          "would overlap",
		"  a: {filter: f, from: t, args: x y}":                                         "write several as [a, b]",
		"  a:\n    filter: f\n    from: t\n    reads: k, n":                            "a list is written [k, n]",
		"outputs:\n  t: -":                                                             `write "-" in quotes`,
		"  a:\n    from: t\n    sr-query: SELECT k FROM t WHERE k = ':p'":              "as :p, with no quotes",
		"outputs: {t: out, u: out/u}":                                                  "7: output: t and u would overlap",
		"  a: {filter: f, from: t}\n---\nname: more":                                   "more after the first YAML document",
	} {
		if _, err := Parse("f.yaml", []byte(head+body), nil); !strings.HasPrefix(fmt.Sprint(err), "f.yaml:") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v\nwant %s", body, err, want)
		}
	}
}

func TestRewrites(t *testing.T) {
	const maps = "  m1: {map: m, from: t, adds: {y: float}}\n  m2: {map: m, from: m1, adds: {z: float}}\n"
	for body, want := range map[string]string{
		maps + "  f: {filter: f, from: m2, reads: k}":                                    "f m1 m2",
		maps + "  f: {filter: f, from: m2, reads: y}":                                    "m1 f m2",
		maps + "  f: {filter: f, from: m2}":                                              "m1 m2 f",
		maps + "  f: {filter: f, from: m2, reads: k}\noutputs: {m1: out}":                "m1 f m2",
		maps + "  f: {filter: f, from: m2, reads: k}\n  g: {filter: f, from: m2}":        "m1 m2 f g",
		maps + "  f: {filter: f, from: m2, reads: k}\nmove-filters: false":               "m1 m2 f",
		"  m: {map: m, from: t, adds: {k: string}}\n  f: {filter: f, from: m, reads: k}": "m f",

		maps + "  f: {filter: f, from: m2, reads: k}\nstrategy: first-tuple-first":                                                                                "f+m1+m2",
		maps + "  f: {filter: f, from: m2, strategy: first-tuple-first}":                                                                                          "m1 m2+f",
		maps + "  f: {filter: f, from: m2, tuples: 5}\nstrategy: first-tuple-first":                                                                               "m1+m2 f",
		maps + "  f: {filter: f, from: m2}\nstrategy: first-tuple-first\noutputs: {m1: out}":                                                                      "m1 m2+f",
		maps + "  r: {reduce: count, from: m2, by: k, adds: {n: integer}}\n  s: {reduce: count, from: r, by: n, adds: {c: integer}}\nstrategy: first-tuple-first": "m1+m2+r s",
	} {
		f, err := Parse("f.yaml", []byte(head+body), nil)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, chain := range Chains(f.Activities[3:]) {
			for i, a := range chain {
				got += " +"[min(i, 1):][:1] + a.Name
			}
		}
		if got[1:] != want {
			t.Errorf("%s\ngot%s, want %s", body, got, want)
		}
	}
}

func TestParametersStayValues(t *testing.T) {
	const value = "a: [b\n${p} # c"
	f, err := Parse("dir/f.yaml", []byte(head+"  a: {filter: '${p}/f', from: t, args: ['${p}', '$${p}'], files: 'x/${p}'}"), map[string]string{"p": value})
	if err != nil {
		t.Fatal(err)
	}
	a := f.Activities[3]
	if got, want := fmt.Sprintf("%q %q %q", a.Options.Args, a.Program.Module.In("dir"), a.SideFiles[0].In("dir")), fmt.Sprintf("%q %q %q", []string{value, "${p}"}, value+"/f", "dir/x/"+value); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
