package sched

// floor is the part of an equal share that a job gets however large it seems, in
// case it only seems so.
const floor = 0.05

// finishKey orders jobs as they would finish if they shared their pool equally.
// Served one after another in that order, most end far sooner and none much later.
// Waiting ages a job, since each newcomer starts from a later arrival.
func (j *Job) finishKey() float64 {
	had, left := j.spent, 0.0
	for _, stage := range j.stages {
		running, waiting := stage.work()
		had, left = had+running, left+waiting
	}
	j.pool.equal.set(&j.shadow, j.arrival+(had+left)/j.weight())
	next := left / float64(max(j.waiting(), 1))
	return j.arrival + min(had+left, (had+next)/floor)/j.weight()
}

// equalSharing plays out what would happen if a pool's jobs shared it equally.
type equalSharing struct {
	service float64          // that a job of weight 1 would have had, if it had always been there
	weights ranking[float64] // of the jobs that would still be running, by the service at which they end
	total   float64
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

// serve divides so much container time.
func (e *equalSharing) serve(seconds float64) {
	for len(e.weights) > 0 {
		first := e.weights[0]
		needed := (first.key - e.service) * e.total
		if seconds < needed {
			e.service += seconds / e.total
			return
		}
		seconds, e.service = seconds-needed, first.key
		e.set(first, first.key)
	}
}
