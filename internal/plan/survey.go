package plan

import (
	"slices"

	"github.com/motley/motley/internal/input"
)

// Survey returns the job that must run before j can, if one must. Give its findings to Learn.
func (j Job) Survey() (_ Job, needed bool) {
	maps := j.Stages[slices.IndexFunc(j.Stages, func(s Stage) bool { return s.Work.Kind == Map })]
	if len(maps.Inputs) == 0 {
		return Job{}, false
	}
	var splits []input.Split
	sources, files := slices.Clone(maps.Work.Sources), make([][]input.File, len(maps.Work.Sources))
	for _, split := range maps.Inputs[0].Splits {
		for _, p := range split {
			if p.Start == 0 {
				files[p.Source] = append(files[p.Source], p.File)
			}
		}
		if len(split) > 0 {
			splits = append(splits, sources[split[0].Source].Format.ToSurvey(split))
		}
	}
	for i, s := range sources {
		splits, sources[i].Map = append(splits, s.Format.HeadersToSurvey(files[i])), Program{}
	}
	splits = slices.DeleteFunc(splits, func(s input.Split) bool { return len(s) == 0 })
	j.Settings.Modules, j.Settings.SideFiles = nil, nil
	return Job{j.Settings, []Stage{{Tasks: len(splits), Inputs: []Input{{Tag: Data, Splits: splits}}, Work: Work{Kind: Survey, Sources: sources}}}}, len(splits) > 0
}

// Learn takes what a survey has found of each of its pieces, in order.
func (j Job) Learn(survey Job, findings []input.Finding) {
	type place struct {
		input.File
		offset int64
	}
	inQuotes, columns := map[place]bool{}, map[int][]string{}
	for p := range survey.Pieces {
		if len(findings) == 0 {
			break
		}
		found := findings[0]
		switch findings = findings[1:]; {
		case p.End == 0 && columns[p.Source] == nil:
			columns[p.Source] = found.Columns
		case p.End == 0:
		case inQuotes[place{p.File, p.Start}]:
			inQuotes[place{p.File, p.End}] = found.FromInside
		default:
			inQuotes[place{p.File, p.End}] = found.FromOutside
		}
	}
	for p := range j.Pieces {
		p.InQuotes = inQuotes[place{p.File, p.Start}]
	}
	for _, stage := range j.Stages {
		for source, names := range columns {
			if s := &stage.Work.Sources[source]; stage.Work.Kind != Reduce && names != nil {
				s.Format.Columns, s.AllColumns = names, true
			}
		}
	}
}
