package cluster

import (
	"context"

	"github.com/motley/motley/dfs/placement"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/catalog"
)

// noteReads adds to the history which blocks the tasks of a job have read together.
func (s *Server) noteReads(tx *catalog.Tx, p plan.Job) {
	s.keeper.Learn(tx, shelf{tx}.readTogether(p))
}

// readTogether returns the reads of each task that may have several, up to what the history holds.
func (s shelf) readTogether(p plan.Job) (tasks [][]placement.Read) {
	room := placement.MaxHistory
	for _, stage := range p.Stages {
		// A sample reads a little of everything, which says nothing of what belongs together.
		for task := 0; task < stage.Tasks && stage.Work.Kind != plan.Sample && room > 0; task++ {
			pieces := stage.Reads(task)
			if len(pieces) == 1 && !pieces[0].Whole {
				continue // it was cut to lie in one block
			}
			var reads []placement.Read
			for _, r := range s.reads(pieces) {
				reads = append(reads, r)
			}
			tasks, room = append(tasks, reads), room-len(reads)
		}
	}
	return tasks
}

func (s *Server) planGathering(context.Context, caller, api.None) (api.GatherPlan, error) {
	return s.keeper.PlanGathering()
}
