package flow

import "fmt"

// A Need is files that a workflow names, and that must be found before it runs.
type Need struct {
	Kind     NeedKind
	Name     string // an input's, or else the path
	Paths    []Path
	Activity *Activity // the first that has it
}

// A NeedKind says what files are for.
type NeedKind string

// The kinds.
const (
	InputNeed    NeedKind = "input"
	NamedNeed    NeedKind = "named" // by an input's tuples
	ModuleNeed   NeedKind = "module"
	SideFileNeed NeedKind = "file"
)

// Key returns what the files for a name are kept under.
func (k NeedKind) Key(name string) string { return string(k) + ":" + name }

// Key returns what n's files are kept under.
func (n Need) Key() string { return n.Kind.Key(n.Name) }

// Needs returns each need once. An input's named files come after the input.
func (f *Flow) Needs() (needs []Need) {
	seen := map[string]bool{}
	for a := range f.All() {
		add := func(kind NeedKind, name string, paths ...Path) {
			if need := (Need{kind, name, paths, a}); name != "" && !seen[need.Key()] {
				seen[need.Key()], needs = true, append(needs, need)
			}
		}
		if a.Input != nil {
			if add(InputNeed, a.Name, a.Input.Paths...); a.Fields.Files() != nil {
				add(NamedNeed, a.Name, a.Input.Files...)
			}
		}
		for _, p := range a.Programs() {
			add(ModuleNeed, p.Module.Key(), p.Module)
		}
		for _, p := range a.SideFiles {
			add(SideFileNeed, p.Key(), p)
		}
	}
	return needs
}

// Blame returns err as one of the activity that has the need.
func (n Need) Blame(file string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %s: %w", file, n.Activity.line, n.Activity.Name, err)
}
