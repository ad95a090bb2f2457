package task

import (
	"fmt"
	"slices"

	"github.com/motley/motley/internal/plan"
)

// environment returns a guest's variables.
func (a *attempt) environment() []string {
	env := slices.Clone(a.Settings.Env)
	set := func(value any, names ...string) {
		for _, name := range names {
			env = append(env, fmt.Sprint(name, "=", value))
		}
	}
	set(a.Index, "MOTLEY_TASK")
	set(a.Siblings, "MOTLEY_TASKS")
	if a.tag != "" {
		set(a.tag, "MOTLEY_TAG")
	}
	if !a.Settings.Hadoop {
		return env
	}
	// Each has its present name, and that of Hadoop 1. All attempts of a task have the same
	// number, so that they give the same result.
	isMap := a.Work.Kind != plan.Reduce
	job := fmt.Sprintf("0_%04d", a.Attempt.Job)
	task := fmt.Sprintf("%s_%s_%06d", job, map[bool]string{true: "m", false: "r"}[isMap], a.Index)
	set("job_"+job, "mapreduce_job_id", "mapred_job_id")
	set("task_"+task, "mapreduce_task_id", "mapred_tip_id")
	set("attempt_"+task+"_0", "mapreduce_task_attempt_id", "mapred_task_id")
	set(isMap, "mapreduce_task_ismap", "mapred_task_is_map")
	set(a.Index, "mapreduce_task_partition", "mapred_task_partition")
	set(a.Reducers, "mapreduce_job_reduces", "mapred_reduce_tasks")
	set(a.Maps, "mapreduce_job_maps", "mapred_map_tasks")
	if split := a.split(); len(split) > 0 {
		set(split[0].Name, "mapreduce_map_input_file", "map_input_file")
		set(split[0].Start, "mapreduce_map_input_start", "map_input_start")
		set(split.Size(), "mapreduce_map_input_length", "map_input_length")
	}
	return env
}
