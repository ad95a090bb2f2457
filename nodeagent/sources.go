package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/wire"
)

const queryTimeout = 10 * time.Second

// sources remembers which attempts made a stage's outputs, so that the manager
// tells each node once and not each reducer.
type sources struct {
	conn *nats.Conn
	node wire.NodeID

	mu    sync.Mutex // held while asking, so that tasks share one answer
	known map[wire.Source][]int
}

// get returns the attempt numbers of each source, by stage.
func (s *sources) get(ctx context.Context, wanted []wire.Source) (map[plan.StageID][]int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byStage := map[plan.StageID][]int{}
	for _, source := range wanted {
		if s.known[source] == nil {
			attempts, err := s.ask(ctx, source)
			if err != nil {
				return nil, fmt.Errorf("find the outputs of stage %d: %w", source.Stage, err)
			}
			if s.known == nil {
				s.known = map[wire.Source][]int{}
			}
			s.known[source] = attempts
		}
		byStage[source.Stage] = s.known[source]
	}
	return byStage, nil
}

func (s *sources) ask(ctx context.Context, source wire.Source) ([]int, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var attempts []int
	for page := (wire.OutputsPage{More: true}); page.More; {
		msg, err := s.conn.RequestWithContext(ctx, s.node.Queries(), wire.Marshal(wire.OutputsQuery{Source: source, First: len(attempts)}))
		if err != nil {
			return nil, err
		}
		if page, err = wire.Unmarshal[wire.OutputsPage](msg.Data); err != nil {
			return nil, err
		}
		if page.Stale {
			return nil, errors.New("some have been lost")
		}
		for _, output := range page.Outputs {
			attempts = append(attempts, output.Attempt)
		}
	}
	return attempts, nil
}

func (s *sources) forget(job plan.JobID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.known, func(source wire.Source, _ []int) bool { return source.Job == job })
}
