package campaign

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/motley/motley/internal/digest"
	"github.com/motley/motley/sdk/client"
)

const (
	nameClients = 4

	// historyLength is when the clients move on to a new folder. Each unknown outcome
	// can double the work of checking a history.
	historyLength = 200
)

// histories are what clients that contend for a few names have been told, by folder.
type histories struct {
	*campaign
	started time.Time

	mu         sync.Mutex
	requests   int
	operations map[string][]porcupine.Operation
}

type nameClient struct {
	*client.Client
	id    int
	local string
}

func (c *campaign) names() workload {
	h := &histories{campaign: c, started: time.Now(), operations: map[string][]porcupine.Operation{}}
	w := workload{pace: 150 * time.Millisecond, audit: h.audit}
	for id := range nameClients {
		nc, r := nameClient{c.newClient(), id, filepath.Join(c.t.TempDir(), "file")}, c.random()
		w.steps = append(w.steps, func(ctx context.Context) { h.step(ctx, nc, r) })
	}
	return w
}

func (h *histories) step(ctx context.Context, c nameClient, r *rand.Rand) {
	h.mu.Lock()
	serial := h.requests
	h.requests++
	h.mu.Unlock()

	q := request{verb: pick(r, []verb{create, create, replace, move, move, remove, stat, list}), name: r.IntN(len(folder{})), to: r.IntN(len(folder{}))}
	if q.verb == create || q.verb == replace {
		text := fmt.Sprintln("written by request", serial)
		must(0, os.WriteFile(c.local, []byte(text), 0o600))
		q.digest = must(digest.Of(strings.NewReader(text)))
	}
	_ = h.record(ctx, c, fmt.Sprint("/names/", serial/historyLength), q) // the history has the outcome
}

func (h *histories) record(ctx context.Context, c nameClient, dir string, q request) error {
	var a answer
	called := time.Since(h.started)
	err := h.try(ctx, "name", fmt.Sprint(dir, q), func(ctx context.Context) (err error) {
		a, err = c.do(ctx, dir, q)
		return err
	})
	op := operation(c.id, q, a, int64(called), int64(time.Since(h.started)))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations[dir] = append(h.operations[dir], op)
	return err
}

func notFound(err error) bool {
	refusal, refused := errors.AsType[*client.Error](err)
	return refused && refusal.Status == http.StatusNotFound
}

func (c nameClient) do(ctx context.Context, dir string, q request) (a answer, err error) {
	name := path.Join(dir, strconv.Itoa(q.name))
	switch q.verb {
	case create, replace:
		_, err = c.Put(ctx, c.local, name, client.PutOptions{Overwrite: q.verb == replace})
	case move:
		err = c.Move(ctx, name, path.Join(dir, strconv.Itoa(q.to)))
	case remove:
		err = c.Remove(ctx, client.Removal{Path: name})
	case stat:
		var f client.File
		f, err = c.Stat(ctx, name)
		a.seen[q.name] = f.Digest
	case list:
		a.seen, err = c.list(ctx, dir)
	}
	switch {
	case err == nil:
		return answer{done, a.seen}, nil
	case notFound(err):
		return answer{outcome: missing}, nil
	case strings.Contains(err.Error(), "already exists"): // which the client may find out for itself
		return answer{outcome: exists}, nil
	}
	return answer{outcome: unknown}, err
}

func (c nameClient) list(ctx context.Context, dir string) (seen folder, _ error) {
	for f, err := range c.List(ctx, dir, false) {
		if notFound(err) {
			break // the first file makes it
		} else if err != nil {
			return seen, err
		}
		seen[must(strconv.Atoi(path.Base(f.Path)))] = f.Digest
	}
	return seen, nil
}

// audit ends each history with a look at what is left.
func (h *histories) audit(ctx context.Context) {
	last := nameClient{Client: h.Client, id: nameClients}
	for dir := range h.operations {
		h.expect(h.record(ctx, last, dir, request{verb: list}))
		result, info := porcupine.CheckOperationsVerbose(folderModel, h.operations[dir], patience)
		if result != porcupine.Ok {
			picture := filepath.Join(h.Dir, "history-"+path.Base(dir)+".html")
			h.expect(errors.Join(fmt.Errorf("the history of %s is %s; see %s", dir, result, picture), porcupine.VisualizePath(folderModel, info, picture)))
		}
		h.count("checked: histories", 1)
		h.count("checked: operations in histories", len(h.operations[dir]))
		h.expect(h.checkContents(ctx, dir))
	}
}

// checkContents checks the bytes behind the digests that the history is about.
func (h *histories) checkContents(ctx context.Context, dir string) error {
	files, err := h.Match(ctx, dir)
	if notFound(err) {
		return nil
	}
	for _, f := range files {
		var sum digest.Hash
		if readErr := h.Cat(ctx, &sum, f); readErr != nil || sum.Digest() != f.Digest {
			err = errors.Join(err, readErr, fmt.Errorf("%s does not have its bytes", f.Path))
		}
	}
	return err
}
