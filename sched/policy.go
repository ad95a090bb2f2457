package sched

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Policy is a set of mechanisms. With none, pools and jobs share fixed slots equally.
type Policy uint16

// The mechanisms.
const (
	EAC         Policy = 1 << iota // containers follow other programs' load
	DTAA                           // a job may stretch past the EAC, to end in one wave
	Speeds                         // tasks go to fast nodes first, and the last ones wait for them
	Storage                        // maps are chosen by how their blocks are stored
	TASM                           // tasks go where their input, a reduce's too, costs least to fetch
	Delay                          // a job waits a little for a node that holds its input
	Backups                        // LATE speculation
	Preemption                     // a starved pool stops other pools' tasks
	FinishOrder                    // a pool's jobs are by default in the order ByFinish
	Window                         // pools are fair in container time

	grantWindow // pools are fair in grants, as in the published FWS
	oneQueue    // jobs run in order of arrival, whatever their pool
)

// The named policies.
const (
	FIFO            = oneQueue | Backups
	Fair            = Delay | Backups | Preemption
	FWS             = Fair | grantWindow
	PublishedDBFair = Fair | EAC | DTAA | Storage
	DBFair          = PublishedDBFair | Speeds | TASM | FinishOrder | Window
)

// DefaultPolicy is the name of DBFair.
const DefaultPolicy = "db-fair"

var (
	policies = map[string]Policy{"fifo": FIFO, "fair": Fair, "fws": FWS, "db-fair-published": PublishedDBFair, DefaultPolicy: DBFair}

	mechanisms = map[string]Policy{
		"eac": EAC, "dtaa": DTAA, "speeds": Speeds, "storage": Storage, "tasm": TASM,
		"delay": Delay, "backups": Backups, "preemption": Preemption, "finish-order": FinishOrder, "window": Window,
	}
)

// Mechanisms returns the names by which ParsePolicy knows them.
func Mechanisms() []string { return slices.Sorted(maps.Keys(mechanisms)) }

// ParsePolicy reads the name of a policy, and then any mechanisms to add or to
// leave out, as in "fair,eac" or "db-fair,no-backups".
func ParsePolicy(text string) (Policy, error) {
	words := strings.Split(strings.ToLower(text), ",")
	p, known := policies[words[0]]
	if !known {
		return 0, fmt.Errorf("%q is not one of the policies %s", words[0], strings.Join(slices.Sorted(maps.Keys(policies)), ", "))
	}
	for _, word := range words[1:] {
		name, without := strings.CutPrefix(word, "no-")
		switch m, known := mechanisms[name]; {
		case !known:
			return 0, fmt.Errorf("%q is not one of the mechanisms %s", name, strings.Join(Mechanisms(), ", "))
		case without:
			p &^= m
		default:
			p |= m
		}
	}
	return p, nil
}

func (p Policy) has(m Policy) bool { return p&m != 0 }
