package sched

const (
	// aging is how much the service that a job is owed counts against the work that
	// it has left. At 1 no job would end later than under equal sharing, if sizes
	// were known. At this, jobs end sooner, and a job goes before all newcomers
	// once it is owed half as much again as it has left.
	aging = 2. / 3

	// floor is the part of its work that a job may do ahead of a job of its size, in
	// case it only seems large.
	floor = 0.03
)

// finishKey orders jobs by the work that they have left, less what equal sharing
// would have given them by now and they have not had. That is the order in which they
// would finish under equal sharing, except that having been served is no handicap.
// So a job whose reduces prove long is not sent back once its maps are done.
func (j *Job) finishKey() float64 {
	had, left, equal := j.spent, 0.0, &j.pool.equal
	for _, stage := range j.stages {
		running, waiting := stage.work()
		had, left = had+running, left+waiting
	}
	equal.set(&j.shadow, j.arrival+(had+left)/j.weight())
	owed := max((equal.reviewed-j.arrival)*j.weight()-had, 0)
	nextTask := left / float64(max(j.waiting(), 1))
	return (min(left, (had+nextTask)/floor) - aging*owed) / j.weight()
}

// equalSharing plays out what would happen if a pool's jobs shared it equally.
type equalSharing struct {
	service float64          // that a job of weight 1 would have had, if it had always been there
	weights ranking[float64] // of the jobs that would still be running, by the service at which they end
	total   float64

	reviewed float64 // the service as of the last review, by which all jobs are ranked
}

func (e *equalSharing) set(job *seat[float64], end float64) {
	if job.in != nil {
		e.total -= job.item
	}
	if end <= e.service {
		job.leave()
		return
	}
	e.total += job.item
	job.take(&e.weights, rank{key: end, serial: job.serial})
}

// serve divides so much work.
func (e *equalSharing) serve(work float64) {
	for len(e.weights) > 0 {
		first := e.weights[0]
		needed := (first.key - e.service) * e.total
		if work < needed {
			e.service += work / e.total
			return
		}
		work, e.service = work-needed, first.key
		e.set(first, first.key)
	}
}
