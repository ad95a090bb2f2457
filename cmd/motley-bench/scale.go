package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/cmd/internal/rig"
	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
)

const (
	// scaleTaskTime is so short that the manager, and not the nodes, sets the pace.
	scaleTaskTime = 100 * time.Millisecond

	scaleReducers = 10
	scaleCopies   = 3
	folderSize    = api.MaxBatch
)

// A scaleBench times one real manager among a crowd of stand-ins.
type scaleBench struct {
	*bench
	rig   *rig.Rig
	crowd *crowd
	job   api.Job // the latest
}

// A scaleStep is something to time, and how many of what it deals with.
type scaleStep struct {
	name  string
	count int
	unit  string
	run   func(context.Context) error
}

func (b *bench) scale(ctx context.Context) error {
	if b.nodes <= scaleCopies || b.tasks < 1 || b.tasks%folderSize != 0 || b.files%folderSize != 0 || b.files < b.tasks {
		return fmt.Errorf("scale needs over %d --nodes, and --tasks and at least as many --files in whole multiples of %d", scaleCopies, folderSize)
	}
	return b.withRig(ctx, "scale", nil, func(ctx context.Context, r *rig.Rig, _ string) error {
		s := &scaleBench{bench: b, rig: r}
		fmt.Fprintln(b.out, "| Step | Seconds | A second | The manager's CPU seconds | For each | Its peak memory |\n|---|---|---|---|---|---|")
		for _, step := range s.steps() {
			if err := s.time(ctx, step); err != nil {
				return fmt.Errorf("%s: %w", step.name, err)
			}
		}
		return nil
	})
}

func (s *scaleBench) steps() []scaleStep {
	half := s.tasks / 2
	return []scaleStep{
		{"The nodes join", s.nodes, "node", s.join},
		{"They only report", 0, "", s.idle},
		{"Commit the files", s.files, "file", s.commitFiles},
		{"List one folder", folderSize, "file", func(ctx context.Context) error { return s.list(ctx, folderOf(0, s.tasks), folderSize) }},
		{"List all", s.files, "file", func(ctx context.Context) error { return s.list(ctx, "/new", s.files) }},
		{"`du` of all", s.files, "file", s.usage},
		{"Rename all", s.files, "file", func(ctx context.Context) error { return s.rig.Move(ctx, "/new", "/data") }},
		{"A job with no input, from submission to commit", s.tasks, "task", s.runPlainJob},
		{"A job that reads and stores a file in each task: until it starts", s.tasks, "task", s.startStoringJob},
		{"Its first half", half, "task", func(ctx context.Context) error { return s.awaitDone(ctx, half) }},
		{"`kill -9` and restart: until the manager answers", 0, "", func(ctx context.Context) error { return s.rig.Restart(ctx, rig.Manager) }},
		{"Then until every node is ready", s.nodes, "node", func(ctx context.Context) error { return s.crowd.awaitReady(ctx, s.rig) }},
		{"Then until the job has committed", 0, "", s.awaitJob},
		{"Then until every stripe is known to be healthy", 0, "", s.awaitHealth},
		{"Remove a node, until its pieces are made good", 0, "", s.loseNode},
	}
}

func (s *scaleBench) time(ctx context.Context, step scaleStep) error {
	pid := s.rig.PID(rig.Manager)
	before, beforeErr := cpuSeconds(ctx, pid)
	resetErr := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0) // which resets the peak
	start := time.Now()
	if err := cmp.Or(beforeErr, resetErr, step.run(ctx)); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	if now := s.rig.PID(rig.Manager); now != pid {
		pid, before = now, 0
	}
	after, afterErr := cpuSeconds(ctx, pid)
	peak, peakErr := peakMemory(pid)
	var rate, each string
	if count := float64(step.count); count > 0 {
		rate, each = fmt.Sprintf("%s %ss", humanize.Comma(int64(count/seconds)), step.unit), fmt.Sprintf("%.0f µs", 1e6*(after-before)/count)
	}
	fmt.Fprintf(s.out, "| %s | %.2f | %s | %.2f | %s | %s |\n", step.name, seconds, rate, after-before, each, humanize.IBytes(peak))
	return cmp.Or(afterErr, peakErr)
}

func cpuSeconds(ctx context.Context, pid int) (float64, error) {
	times, err := (&process.Process{Pid: int32(pid)}).TimesWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return times.User + times.System, nil
}

func (s *scaleBench) join(ctx context.Context) (err error) {
	s.crowd, err = gatherCrowd(ctx, s.rig, s.nodes, scaleTaskTime)
	return err
}

func (s *scaleBench) idle(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(5 * time.Second):
	}
	return ctx.Err()
}

// folderOf returns where a file goes. The first few are for a job to read.
func folderOf(file, inputs int) string {
	if file < inputs {
		return fmt.Sprintf("/new/input/%04d", file/folderSize)
	}
	return fmt.Sprintf("/new/other/%04d", file/folderSize)
}

// commitFiles makes the calls of uploads, but deals out the pieces itself.
func (s *scaleBench) commitFiles(ctx context.Context) error {
	token, _ := auth.ParseToken(s.rig.Token) // which has worked
	conn := api.NewConn(token)
	defer conn.Close()
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(4)
	for first := 0; first < s.files && ctx.Err() == nil; first += folderSize {
		uploads.Go(func() error { return s.commitFolder(ctx, conn, first) })
	}
	return uploads.Wait()
}

func (s *scaleBench) commitFolder(ctx context.Context, conn *api.Conn, first int) error {
	folder := folderOf(first, s.tasks)
	intent, err := api.Do(ctx, conn, api.OpenUpload, api.PolicyChange{Path: folder})
	if err != nil {
		return err
	}
	commit := api.Commit{Intent: intent.ID}
	for file := first; file < first+folderSize; file++ {
		var holders []*standIn
		for i := range scaleCopies {
			holders = append(holders, s.crowd.nodes[(scaleCopies*file+i)%s.nodes]) // neighbours are in different racks
		}
		commit.Files = append(commit.Files, api.Written{Path: fmt.Sprintf("%s/file-%07d", folder, file), Content: replicate(intent.ID, holders)})
	}
	if _, err = api.Do(ctx, conn, api.CommitUpload, commit); err == nil {
		_, err = api.Do(ctx, conn, api.CloseUpload, api.Upload{Intent: intent.ID})
	}
	return err
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("there are %d %s, not %d", got, what, want)
	}
	return nil
}

func (s *scaleBench) list(ctx context.Context, folder string, want int) error {
	files := 0
	for f, err := range s.rig.List(ctx, folder, true) {
		if err != nil {
			return err
		} else if !f.Folder {
			files++
		}
	}
	return expect("files", files, want)
}

func (s *scaleBench) usage(ctx context.Context) error {
	u, err := s.rig.Usage(ctx, "/new")
	return cmp.Or(err, expect("files", int(u.Files), s.files), expect("stored bytes", int(u.StoredBytes), s.files*scaleCopies*fileSize))
}

func (s *scaleBench) runPlainJob(ctx context.Context) (err error) {
	s.job, err = s.rig.Submit(ctx, api.JobSpec{Reduce: api.Program{Builtin: "count"}, Output: "/counts", JobOptions: api.JobOptions{Tasks: s.tasks, Reducers: scaleReducers}})
	if err != nil {
		return err
	}
	return s.awaitJob(ctx)
}

func (s *scaleBench) startStoringJob(ctx context.Context) (err error) {
	s.job, err = s.rig.Submit(ctx, api.JobSpec{Inputs: []api.Source{{Path: "/data/input"}}, Output: "/copies", JobOptions: api.JobOptions{SplitSize: fileSize}})
	if err != nil {
		return err
	}
	return s.awaitDone(ctx, 0)
}

func (s *scaleBench) awaitDone(ctx context.Context, maps int) (err error) {
	waitErr := rig.Until(ctx, fmt.Sprint(maps, " maps are done"), func() bool {
		s.job, err = s.rig.Job(ctx, s.job.ID)
		return err != nil || s.job.State != api.Running || len(s.job.Stages) > 0 && s.job.Stages[0].Done >= maps
	})
	if s.job.Failure != nil {
		return s.job.Failure
	}
	return errors.Join(err, waitErr)
}

// awaitJob watches the job to its end, as "motley run" does.
func (s *scaleBench) awaitJob(ctx context.Context) (err error) {
	if s.job, err = s.rig.Wait(ctx, s.job.ID, func(api.Job) {}); err != nil {
		return err
	}
	return expect("maps", s.job.Stages[0].Done, s.tasks)
}

// awaitHealth waits until the manager has taken stock of every node, has surveyed every
// stripe, and has had the pieces of lost attempts deleted.
func (s *scaleBench) awaitHealth(ctx context.Context) error {
	return s.awaitHealthSince(ctx, time.Time{})
}

func (s *scaleBench) awaitHealthSince(ctx context.Context, since time.Time) error {
	stripes := s.files + scaleReducers + s.tasks
	return rig.Until(ctx, "the nodes hold exactly the pieces that they should", func() bool {
		safety, err := s.rig.Safety(ctx)
		pieces := 0
		for _, n := range s.crowd.nodes {
			pieces += n.shelf.count()
		}
		return err == nil && safety.Surveyed.After(since) && safety.Healthy >= int64(stripes) && safety.Healthy == safety.Stripes() && pieces == scaleCopies*stripes
	})
}

func (s *scaleBench) loseNode(ctx context.Context) error {
	lost, now := s.crowd.nodes[0], time.Now()
	s.crowd.nodes = s.crowd.nodes[1:]
	if err := s.rig.RemoveNode(ctx, lost.machine.Name, true); err != nil {
		return err
	}
	return s.awaitHealthSince(ctx, now)
}
