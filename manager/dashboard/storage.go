package dashboard

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
)

// trail returns the folders on the way to a path, from the root.
func trail(p string) (folders []string) {
	for p = path.Clean("/" + p); p != "/"; folders = append(folders, p) {
		p = path.Dir(p)
	}
	slices.Reverse(folders)
	return folders
}

func showFiles(v *visit) page {
	const listed = 200
	var data struct {
		api.File
		Trail  []string
		Safety api.Safety
		Risks  []api.Risk
		Files  []api.File
		Traces bool // the visitor may ask for lineage
		Pager  pager

		Health  api.Health
		Stripes []stripeRow
	}
	data.File = ask(v, api.GetFile, api.Path{Path: cmp.Or(v.FormValue("path"), "/")})
	data.Trail, data.Traces = trail(data.Path), v.who.Role.Includes(api.User) && data.Path != "/"
	if data.Path == "/" {
		data.Safety, data.Risks = ask(v, api.GetSafety, api.None{}), ask(v, api.FilesAtRisk, api.None{}).Files
	}
	if v.FormValue("after") != "" {
		data.Pager.Back, data.Pager.BackLabel = v.with("after", ""), "First"
	}
	if data.Folder {
		found := ask(v, api.ListFiles, api.FileQuery{Path: data.Path, After: v.FormValue("after")})
		if data.Files = found.Files[:min(len(found.Files), listed)]; found.More || len(found.Files) > listed {
			data.Pager.On, data.Pager.OnLabel = v.with("after", data.Files[len(data.Files)-1].Path), "Next"
		}
	} else if healths := ask(v, api.CheckFiles, api.Check{Path: data.Path}).Files; len(healths) > 0 {
		var end int64
		data.Health = healths[0]
		if data.Stripes, end = stripesOf(v, data.File, v.number("after")); end < data.Size {
			data.Pager.On, data.Pager.OnLabel = v.with("after", fmt.Sprint(end)), "Next stripes"
		}
	}
	return page{Title: "dfs:" + data.Path, Section: "files", template: "files", data: data}
}

type stripeRow struct {
	Offset, Size int64
	Pieces       []pieceChip
}

type pieceChip struct {
	Role, Label, Node string
	Doubtful          bool
}

func stripesOf(v *visit, f api.File, offset int64) (rows []stripeRow, end int64) {
	if offset >= f.Size {
		return nil, f.Size
	}
	for _, stripes := range ask(v, api.Locate, api.Ranges{Ranges: []layout.Range{{File: f.ID, Offset: offset, Size: f.Size - offset}}}).Stripes {
		for _, s := range stripes[:min(len(stripes), rowsPerPage)] {
			row := stripeRow{Offset: s.Offset, Size: s.Size}
			slices.SortStableFunc(s.Pieces, func(a, b layout.Piece) int { return cmp.Or(a.Block-b.Block, cmp.Compare(a.Node.Name, b.Node.Name)) })
			for _, p := range s.Pieces {
				chip := pieceChip{"replica", "replica", p.Node.Name, p.Doubtful}
				if p.Block >= s.Data {
					chip.Role, chip.Label = "parity", fmt.Sprint("parity ", p.Block-s.Data+1)
				} else if s.Parity > 0 {
					chip.Role, chip.Label = "data", fmt.Sprint("data ", p.Block+1)
				}
				row.Pieces = append(row.Pieces, chip)
			}
			rows, end = append(rows, row), s.Offset+s.Size
		}
	}
	return rows, end
}

func showLineage(v *visit) page {
	data := struct {
		Path string
		api.Lineage
	}{Path: cmp.Or(v.FormValue("path"), "/")}
	data.Lineage = ask(v, api.Trace, api.TraceQuery{Path: data.Path, Glance: true})
	return page{Title: "Lineage", Section: "files", Still: true, template: "lineage", data: data}
}
