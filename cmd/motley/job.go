package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/sdk/client"
)

func jobCommand() *cobra.Command {
	return group("job", "Follow, cancel and replay the cluster's jobs", jobListCommand(), replayCommand(),
		listCommand("show ID...", "Show a job", findEach("", func(ctx context.Context, s *session, arg string) ([]client.Job, error) {
			return withJobID(arg, func(id client.JobID) ([]client.Job, error) { return one(s.Job(ctx, id)) })
		}), details(showJob)),
		listCommand("logs ID", "Show what a job's tasks printed, and why any did not succeed", findEach("", func(ctx context.Context, s *session, arg string) ([]client.Attempt, error) {
			return withJobID(arg, func(id client.JobID) ([]client.Attempt, error) { return gather(s.Logs(ctx, id)) })
		}), showLogs),
		clusterCommand("wait ID...", "Wait for a job, and fail if it does", forEach(func(ctx context.Context, s *session, arg string) error {
			job, err := withJobID(arg, func(id client.JobID) (client.Job, error) { return s.waitFor(ctx, id) })
			if err == nil {
				printSummary(os.Stderr, job.Progress, elapsed(job.Submitted, job.Ended))
			}
			return err
		})),
		clusterCommand("cancel ID...", "Cancel a job", forEach(func(ctx context.Context, s *session, arg string) error {
			job, err := withJobID(arg, func(id client.JobID) (client.Job, error) { return s.Cancel(ctx, id) })
			if err == nil && job.State != api.Cancelled {
				err = fmt.Errorf("job %d has already %s", job.ID, job.State)
			}
			return err
		})))
}

func withJobID[T any](arg string, use func(client.JobID) (T, error)) (none T, _ error) {
	id, err := strconv.ParseInt(arg, 10, 64)
	if err != nil {
		return none, usagef("%q is not a job's ID, which is a number", arg)
	}
	return use(client.JobID(id))
}

// waitFor shows a job's progress until it ends, and then what its tasks printed.
func (s *session) waitFor(ctx context.Context, id client.JobID) (client.Job, error) {
	job, err := s.Wait(ctx, id, func(job client.Job) { s.meter.showJob("", job.Progress) })
	if s.meter.remove(); job.Ended.IsZero() {
		return job, err
	}
	var logs taskLogs
	for attempt, err := range s.Logs(ctx, id) {
		if err != nil || !logs.add(attempt) {
			break
		}
	}
	logs.print(os.Stderr)
	return job, err
}

func jobListCommand() *cobra.Command {
	limit := 100
	cmd := listCommand("ls", "List jobs, the newest first", func(ctx context.Context, s *session, _ []string) ([]client.Job, error) {
		return gatherSome(s.Jobs(ctx), limit)
	}, table("ID\tSTATE\tTASKS\tOWNER\tPOOL\tSUBMITTED\tTOOK\tNAME", func(job client.Job) []any {
		var done, tasks int
		for _, stage := range job.Stages {
			done, tasks = done+stage.Done, tasks+stage.Tasks
		}
		if job.Waiting != "" {
			job.State = "waiting"
		}
		return []any{job.ID, job.State, fmt.Sprintf("%d/%d", done, tasks), job.Owner, job.Pool, job.Submitted, elapsed(job.Submitted, job.Ended), job.Name}
	}))
	cmd.Flags().Var(countFlag{&limit, math.MaxInt32}, "limit", "list at most `N` jobs")
	return cmd
}

func showJob(w io.Writer, job client.Job) {
	printRow(w, "job", fmt.Sprint(job.ID, " ", job.Name))
	if job.Run != 0 {
		printRow(w, "run", job.Run)
	}
	printRow(w, "owner", job.Owner)
	printRow(w, "pool", job.Pool)
	printRow(w, "priority", job.Priority)
	printRow(w, "state", job.State)
	printRow(w, "submitted", job.Submitted)
	printRow(w, "took", elapsed(job.Submitted, job.Ended))
	if job.Output != "" && !strings.HasPrefix(job.Output, api.StagingPrefix) {
		printRow(w, "output", storedPrefix+job.Output)
	}
	if job.Waiting != "" {
		printRow(w, "waiting", job.Waiting)
	}
	if job.Limited != "" {
		printRow(w, "waiting", fmt.Sprintf("for more than %s: %s", count(job.Running, "container"), job.Limited))
	}
	printStages(w, job.Progress)
	if job.Failure != nil {
		fmt.Fprintf(w, "cause: %s\n", printable(job.Failure.Cause))
		printFailure(w, job.Failure)
	}
}

// showLogs prints as it is, since columns would turn a log's tabs into spaces.
func showLogs(_ io.Writer, attempts []client.Attempt) {
	for _, a := range attempts {
		prefix := fmt.Sprintf("%s on %s: ", a.Task, a.Node)
		if printIndented(os.Stdout, prefix, a.Stderr); a.Cause != "" {
			printIndented(os.Stdout, prefix, a.Outcome+": "+a.Cause)
		}
	}
}
