package manager

import (
	"fmt"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/manager/core"
)

// Plan makes the plan for a request. It runs the small jobs that the plan depends on: an
// SDK job is asked what it consists of, and CSV files are surveyed.
func Plan(r plan.Request, sdkJob plan.Module, build func(plan.Request) (plan.Job, error), run func(plan.Job) (core.Ending, error)) (plan.Job, error) {
	if sdkJob != (plan.Module{}) {
		described, err := run(plan.DescribeJob(r.Settings, sdkJob))
		if err != nil {
			return plan.Job{}, err
		}
		if err := r.UseSDKJob(sdkJob, described.Results[0].Task.Description); err != nil {
			return plan.Job{}, fmt.Errorf("%s: %w", sdkJob.Name, err)
		}
	}
	job, err := build(r)
	if err != nil {
		return plan.Job{}, err
	}
	if survey, needed := job.Survey(); needed {
		surveyed, err := run(survey)
		if err != nil {
			return plan.Job{}, err
		}
		job.Learn(survey, surveyed.Findings())
	}
	return job, nil
}
