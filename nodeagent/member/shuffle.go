package member

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/shuffle"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/nodeagent"
	"github.com/motley/motley/nodeagent/worker"
)

const (
	shuffleRoute = "/v1/shuffle/"

	// A reducer fetches a run of outputs at a time, with one request to each node.
	maxFetchNodes, maxFetchOutputs = 16, 10_000

	relayBufferSize = 256 << 10
)

// A fetch asks a node for one partition of some of its outputs.
type fetch struct {
	Partition int
	Attempts  []plan.AttemptID
}

func (m *member) serveShuffle(w http.ResponseWriter, r *http.Request) {
	var f fetch
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxMessageBytes))
	if err == nil {
		err = wire.Decode(body, &f)
	}
	if err != nil || slices.ContainsFunc(f.Attempts, func(a plan.AttemptID) bool { return fmt.Sprint(a.Job) != r.PathValue("job") }) {
		http.Error(w, "not a fetch from this job", http.StatusBadRequest)
		return
	}
	out := bufio.NewWriterSize(w, relayBufferSize)
	defer out.Flush() //nolint:errcheck // the reader notices what it does not get
	var partition shuffle.Reader
	for _, attempt := range f.Attempts {
		file, err := os.Open(worker.OutputPath(nodeagent.JobDir(m.path("scratch"), attempt.Job), attempt))
		if err == nil {
			if err = partition.Open(file, f.Partition); err == nil {
				err = shuffle.Send(out, &partition)
			}
			_ = file.Close() // it was only read
		}
		if err != nil {
			// Where the answer stops tells the reducer which output is at fault.
			m.Log.Debug("output not served", "attempt", attempt, "error", err)
			return
		}
	}
}

func (f *feed) ReadShuffle(from plan.StageID, p []byte) (int, error) {
	if f.shuffles[from] == nil {
		i := slices.IndexFunc(f.task.Inputs, func(in plan.TaskInput) bool { return in.Edge != plan.Files && in.From == from })
		if i < 0 {
			return 0, errors.New("not one of the task's sources")
		}
		r, w := io.Pipe()
		context.AfterFunc(f.ctx, func() { w.CloseWithError(f.ctx.Err()) })
		go func() {
			out := bufio.NewWriterSize(w, relayBufferSize)
			err := f.relay(out, f.task.Inputs[i])
			w.CloseWithError(errors.Join(out.Flush(), err))
		}()
		f.shuffles[from] = r
	}
	return f.shuffles[from].Read(p)
}

// relay writes the task's partition of each output that another node holds.
func (f *feed) relay(w io.Writer, in plan.TaskInput) error {
	var order []peer.ID
	byNode := map[peer.ID][]plan.AttemptID{}
	for index, o := range f.sources[in.From] {
		if o.Node == f.id {
			continue
		}
		if len(order) == maxFetchOutputs || byNode[o.Node] == nil && len(byNode) == maxFetchNodes {
			if err := f.relayRun(w, in.Partition, order, byNode); err != nil {
				return err
			}
			order, byNode = nil, map[peer.ID][]plan.AttemptID{}
		}
		attempt := plan.AttemptID{TaskID: plan.TaskID{Job: f.task.Attempt.Job, Stage: in.From, Index: index}, Number: o.Attempt}
		order, byNode[o.Node] = append(order, o.Node), append(byNode[o.Node], attempt)
	}
	return f.relayRun(w, in.Partition, order, byNode)
}

// relayRun takes outputs from the nodes' answers in task order. An answer waits
// in its connection until its turn.
func (f *feed) relayRun(w io.Writer, partition int, order []peer.ID, byNode map[peer.ID][]plan.AttemptID) error {
	request := wire.Request{Job: f.task.Attempt.Job}
	for node := range byNode {
		request.Peers = append(request.Peers, node)
	}
	grant, err := f.ask(f.ctx, request)
	if err != nil {
		return err
	}
	answers := map[peer.ID]*shuffle.Receiver{}
	for _, node := range order {
		holder := grant.Peers[slices.Index(request.Peers, node)]
		if answers[node] == nil {
			body := wire.Encode(fetch{partition, byNode[node]})
			answer, err := f.pieces.Peers.Do(f.ctx, holder, http.MethodPost, fmt.Sprint(shuffleRoute, request.Job), bytes.NewReader(body), int64(len(body)))
			if err != nil {
				return err
			}
			defer answer.Close()
			answers[node] = shuffle.NewReceiver(f.pieces.Meter.Count(holder, answer))
		}
		if err := shuffle.Send(w, answers[node]); err != nil {
			return holder.Blame(err)
		}
	}
	return nil
}
