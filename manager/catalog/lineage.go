package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/input"
	"github.com/motley/motley/internal/plan"
)

// A Use is a file as a job met it.
type Use struct {
	Path     string
	Identity string // of this version of the file, wherever it is moved
	Digest   string // if it is known
	Size     int64
}

// AddSources records what a job runs, and on which files. It keeps the start of a long command.
func (tx *Tx) AddSources(job plan.JobID, p plan.Job, describe func(input.File) Use) {
	const maxCommand = 10_000
	tasks, command := 0, p.Command()
	for _, stage := range p.Stages {
		tasks += stage.Tasks
	}
	tx.exec("UPDATE jobs SET tasks = ?, command = ? WHERE id = ?", tasks, command[:min(len(command), maxCommand)], job)
	if !p.Stages[len(p.Stages)-1].Work.MakesPart() {
		return // it only finds out how to plan another
	}
	for _, m := range p.Settings.Modules {
		use := describe(input.File{Name: m.Name, Path: m.Path, Stored: m.Stored, Size: m.Size})
		use.Digest = m.Contents()
		tx.addUse(job, "module", use)
	}
	for _, f := range p.Files() {
		tx.addUse(job, "input", describe(f))
	}
}

// AddOutput records a file that a job has made.
func (tx *Tx) AddOutput(job plan.JobID, u Use) { tx.addUse(job, "output", u) }

func (tx *Tx) addUse(job plan.JobID, role string, u Use) {
	tx.exec("INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?)", job, role, u.Path, u.Identity, u.Digest, u.Size)
}

// Identities returns those of the files that have had some contents.
func (tx *Tx) Identities(digests []string) (all []string) {
	for _, digest := range digests {
		all = append(all, collect(tx, column[string], "SELECT DISTINCT identity FROM uses WHERE digest = ? AND digest != '' AND size > 0", digest)...)
	}
	return all
}

// maxDerivations limits each half of a lineage.
const maxDerivations = 1000

// Lineage returns an owner's jobs before and after some files. An empty owner stands for all.
func (tx *Tx) Lineage(owner string, identities []string) api.Lineage {
	before, moreBefore := tx.trace(owner, identities, true)
	after, moreAfter := tx.trace(owner, identities, false)
	return api.Lineage{MadeBy: before, UsedBy: after, More: moreBefore || moreAfter}
}

// trace goes from files to the jobs that made them, and on to those jobs' inputs; or else the other way.
func (tx *Tx) trace(owner string, identities []string, back bool) (found []api.Derivation, more bool) {
	seenJobs, seenFiles := map[plan.JobID]bool{}, map[string]bool{"": true}
	for depth := 1; len(identities) > 0; depth++ {
		var jobs []plan.JobID
		for _, identity := range identities {
			if !seenFiles[identity] {
				jobs = append(jobs, collect(tx, column[plan.JobID], `SELECT job FROM uses JOIN jobs ON id = job
					WHERE identity = ? AND (role = 'output') = ? AND ? IN ('', owner) ORDER BY job DESC LIMIT ?`, identity, back, owner, maxDerivations+1)...)
			}
			seenFiles[identity] = true
		}
		identities = nil
		slices.Sort(jobs)
		for _, job := range slices.Backward(slices.Compact(jobs)) {
			if seenJobs[job] {
				continue
			} else if len(found) == maxDerivations {
				return found, true
			}
			seenJobs[job], found = true, append(found, tx.derivation(owner, job, depth))
			identities = append(identities, collect(tx, column[string], "SELECT identity FROM uses WHERE job = ?1 AND role IN (iif(?2, 'input', 'output'), iif(?2, 'module', ''))", job, back)...)
		}
	}
	return found, false
}

func (tx *Tx) derivation(owner string, job plan.JobID, depth int) api.Derivation {
	d := api.Derivation{Job: job, Depth: depth}
	for r := range tx.rows("SELECT name, state, ended, run, activity, round, command FROM jobs WHERE id = ?", job) {
		r.scan(&d.Name, &d.State, &d.Ended, &d.Run, &d.Activity, &d.Round, &d.Command)
	}
	lists := map[string]*[]api.Use{"module": &d.Modules, "input": &d.Inputs, "output": &d.Outputs}
	d.Outputs = tx.outputFolder(job)
	for r := range tx.rows(`SELECT role, path, size, digest, iif(role = 'output' OR identity = '', 0,
		(SELECT max(o.job) FROM uses o JOIN jobs ON id = o.job WHERE o.identity = u.identity AND o.role = 'output' AND ?2 IN ('', owner)))
		FROM uses u WHERE job = ?1 AND role IN ('input', 'module', iif(?3, 'output', '')) ORDER BY rowid`, job, owner, d.Outputs == nil) {
		list, use := lists[column[string](r)], api.Use{Files: 1}
		r.scan(&use.Path, &use.Bytes, &use.Digest, &use.MadeBy)
		*list = append(*list, use)
	}
	d.Inputs, d.Outputs = byFolder(d.Inputs), byFolder(d.Outputs)
	return d
}

// outputFolder sums up a job's outputs without fetching each, if they are many and in one folder.
func (tx *Tx) outputFolder(job plan.JobID) []api.Use {
	const many = 1000
	var all api.Use
	var first, last string
	for r := range tx.rows("SELECT count(*), sum(size), min(path), max(path) FROM uses WHERE job = ? AND role = 'output' HAVING count(*) > ?", job, many) {
		r.scan(&all.Files, &all.Bytes, &first, &last)
	}
	if all.Path = path.Dir(first) + "/"; all.Files == 0 || !strings.HasPrefix(last, all.Path) {
		return nil
	}
	return []api.Use{all}
}

// byFolder stands a folder in for its files, if they are many or one job has made them.
func byFolder(files []api.Use) (listed []api.Use) {
	const few, most = 5, 50
	folders, places := map[api.Use]int{}, map[api.Use]int{}
	folder := func(f api.Use) api.Use { return api.Use{Path: path.Dir(f.Path) + "/", MadeBy: f.MadeBy} }
	for _, f := range files {
		folders[folder(f)]++
	}
	for _, f := range files {
		group := folder(f)
		if len(listed) >= most {
			group = api.Use{Path: "others"}
		} else if n := folders[group]; n == 1 || n <= few && f.MadeBy == 0 {
			listed = append(listed, f)
			continue
		}
		if _, known := places[group]; !known {
			places[group], listed = len(listed), append(listed, group)
		}
		total := &listed[places[group]]
		total.Files, total.Bytes = total.Files+1, total.Bytes+f.Bytes
	}
	return listed
}
