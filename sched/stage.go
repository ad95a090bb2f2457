package sched

// A Stage is a number of tasks that do the same work. How long they take is
// estimated from the size of their input, and from those that have run.
type Stage struct {
	job      *Job
	previous *Stage
	tasks    int
	ready    bool
	queue    queue
	shuffle  input // what each task reads of earlier stages
	deal           // if the job is static

	running     int
	runningSize float64
	finished    meter
	samples     int
	guessed     float64 // work per byte, by the running tasks, until one has finished
}

// A meter relates work to the size of its input.
type meter struct{ work, size float64 }

func (m meter) workPerByte() float64 { return m.work / m.size }

// startBytes stands for what any task costs, however little it reads.
const startBytes = 1 << 20

var firstGuess = meter{work: 1, size: 64 << 20}

// AddStage adds a stage with no task waiting yet. It has an input for each task, or none.
func (j *Job) AddStage(tasks int, inputs []Input) *Stage {
	stage := &Stage{job: j, tasks: tasks, queue: j.pool.s.newQueue(tasks, inputs)}
	if len(j.stages) > 0 {
		stage.previous = j.stages[len(j.stages)-1]
	}
	j.stages = append(j.stages, stage)
	return stage
}

// SetShuffle says where the output lies that the stage's tasks divide among them.
func (st *Stage) SetShuffle(outputs []Holding) {
	var each Input
	for _, h := range outputs {
		h.Bytes /= int64(st.tasks)
		each.Bytes, each.Holders = each.Bytes+h.Bytes, append(each.Holders, h)
	}
	st.shuffle = st.job.pool.s.locate(each)
}

// Push makes a task wait for a container. The job's next Offer takes notice.
func (st *Stage) Push(task int) {
	if st.queue.push(task); st.job.Static {
		st.undealt.add(task)
	}
}

func (st *Stage) input(task int) *input {
	if st.queue.inputs == nil {
		return &st.shuffle
	}
	return &st.queue.inputs[task]
}

func (st *Stage) size(task int) float64 { return startBytes + st.input(task).bytes }

func (st *Stage) meanSize() float64 {
	return startBytes + st.shuffle.bytes + st.queue.allBytes/float64(st.tasks)
}

// estimate returns the work of a task.
func (st *Stage) estimate(task int) float64 { return st.size(task) * st.workPerByte() }

// work estimates that of the running tasks, and of the waiting ones.
func (st *Stage) work() (running, waiting float64) {
	perByte := st.workPerByte()
	return st.runningSize * perByte, (float64(st.queue.size)*(startBytes+st.shuffle.bytes) + st.queue.waitingBytes) * perByte
}

func (st *Stage) workPerByte() float64 {
	typical := st.job.pool.s.typical.workPerByte()
	switch {
	case st.samples > 0:
		return st.finished.workPerByte()
	case st.guessed > 0:
		return st.guessed
	case st.queue.inputs != nil:
		return typical
	case st.previous == nil:
		return typical * firstGuess.size / startBytes
	}
	// A reduce is taken to be no shorter than one of the job's maps.
	return max(typical, st.previous.workPerByte()*st.previous.meanSize()/st.meanSize())
}

// guess goes by the progress of the running tasks, until one has finished.
func (st *Stage) guess() {
	if st.guessed = 0; st.samples > 0 || st.running == 0 {
		return
	}
	var progress meter
	var least float64
	for _, g := range st.job.grants {
		if g.stage == st {
			least = max(least, g.work()/g.size)
		}
		if g.stage == st && g.paced() {
			progress = meter{progress.work + g.workAtFraction, progress.size + g.fraction*g.size}
		}
	}
	if progress.size > 0 {
		st.guessed = progress.workPerByte()
	}
	st.guessed = max(st.workPerByte(), least)
}

// learn takes a task that has finished.
func (st *Stage) learn(g *Grant) {
	// Too short a task, or too long a fetch, would say little about its node.
	const leastSeconds, mostFetch, leastSamples, memory = 0.2, 0.2, 3, 0.999
	s, work := st.job.pool.s, g.work()
	if seconds := s.now - g.started; st.samples >= leastSamples && seconds >= leastSeconds && g.fetch <= mostFetch*seconds {
		g.node.speed.learn(g.node.speed.exact * g.size * st.workPerByte() / work)
		s.learnt = true
	}
	st.samples++
	st.finished = meter{st.finished.work + work, st.finished.size + g.size}
	if st.queue.inputs != nil {
		s.typical = meter{s.typical.work*memory + work, s.typical.size*memory + g.size}
	}
}
