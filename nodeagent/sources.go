package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent/worker"
)

const queryTimeout = 10 * time.Second

// sources remembers which attempts made a stage's outputs, so that the manager
// tells each node once and not each reducer.
type sources struct {
	conn *nats.Conn
	node peer.ID

	mu    sync.Mutex // held while asking, so that tasks share one answer
	known map[wire.Source][]wire.Output
}

// get returns the outputs of each source, by stage.
func (s *sources) get(ctx context.Context, wanted []wire.Source) (map[plan.StageID][]wire.Output, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byStage := map[plan.StageID][]wire.Output{}
	for _, source := range wanted {
		if s.known[source] == nil {
			outputs, err := s.ask(ctx, source)
			if err != nil {
				return nil, fmt.Errorf("find the outputs of stage %d: %w", source.Stage, err)
			}
			if s.known == nil {
				s.known = map[wire.Source][]wire.Output{}
			}
			s.known[source] = outputs
		}
		byStage[source.Stage] = s.known[source]
	}
	return byStage, nil
}

func (s *sources) ask(ctx context.Context, source wire.Source) ([]wire.Output, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var outputs []wire.Output
	for page := (wire.OutputsPage{More: true}); page.More; {
		var err error
		if page, err = wire.Ask[wire.OutputsPage](ctx, s.conn, wire.Queries.Of(s.node), wire.OutputsQuery{Source: source, First: len(outputs)}); err != nil {
			return nil, err
		}
		if page.Stale {
			return nil, errors.New("some have been lost")
		}
		outputs = append(outputs, page.Outputs...)
	}
	return outputs, nil
}

func (s *sources) forWorker(byStage map[plan.StageID][]wire.Output) map[plan.StageID]worker.Source {
	all := map[plan.StageID]worker.Source{}
	for stage, outputs := range byStage {
		var source worker.Source
		for _, o := range outputs {
			source.Attempts, source.Remote = append(source.Attempts, o.Attempt), append(source.Remote, o.Node != s.node)
		}
		all[stage] = source
	}
	return all
}

func (s *sources) forget(job plan.JobID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.known, func(source wire.Source, _ []wire.Output) bool { return source.Job == job })
}
