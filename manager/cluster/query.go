package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/sysproc"
	"github.com/motley/motley/manager/catalog"
)

// A user's query runs in a process of its own, since SQLite cannot be stopped inside a
// function, and some of those can take minutes.

// QueryCommand is the argument with which a manager's binary must call [ServeQuery].
const QueryCommand = "query"

const queriesAtOnce = 4

type queryAnswer struct {
	api.Table
	Refusal string
}

// ServeQuery answers the one query that a manager writes to r.
func ServeQuery(ctx context.Context, r io.Reader, w io.Writer) error {
	var q catalog.Query
	if err := json.NewDecoder(r).Decode(&q); err != nil {
		return err
	}
	var answer queryAnswer
	var err error
	if answer.Table, err = q.Run(ctx); err != nil {
		answer.Refusal = err.Error()
	}
	return json.NewEncoder(w).Encode(answer)
}

func (s *Server) selectHistory(ctx context.Context, c caller, statement api.Statement) (api.Table, error) {
	select {
	case s.queries <- struct{}{}:
		defer func() { <-s.queries }()
	case <-ctx.Done():
		return api.Table{}, ctx.Err()
	}
	nodes, listErr := s.listNodes(ctx, c, api.None{})
	request, encodeErr := json.Marshal(catalog.Query{Path: s.term.CatalogPath(), Who: c.Token, Nodes: nodes.Nodes, SQL: statement.SQL})
	self, err := os.Executable()
	if err = cmp.Or(listErr, encodeErr, err); err != nil {
		return api.Table{}, err
	}
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, self, QueryCommand)
	cmd.Stdin, cmd.Stdout = bytes.NewReader(request), &printed
	var answer queryAnswer
	decoder := json.NewDecoder(&printed)
	decoder.UseNumber()
	if err := cmp.Or(sysproc.Run(cmd), decoder.Decode(&answer)); err != nil {
		return api.Table{}, cmp.Or(ctx.Err(), fmt.Errorf("the query's process failed: %w", err))
	}
	if answer.Refusal != "" {
		return api.Table{}, api.Invalid("%s", answer.Refusal)
	}
	return answer.Table, nil
}
