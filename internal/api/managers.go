package api

import "time"

// The calls on managers and on copies of their catalog.
var (
	JoinManagers   = Call[Candidate, Admission]{"managers/join", Manager, Repeatable, "Become a manager, and get the cluster's key"}
	ListManagers   = Call[None, Managers]{"managers/list", Viewer, Repeatable, "List managers"}
	RemoveManager  = Call[Name, None]{"managers/remove", Admin, Once, "Remove a manager that does not lead"}
	ConfirmRestore = Call[None, None]{"backups/confirm", Admin, Repeatable, "Let a restored cluster delete pieces again"}
)

// BackupPath is where an admin can GET a new backup.
const BackupPath = "/v1/backup"

// A Candidate asks to be a manager.
type Candidate struct {
	ID        string   `json:"id" pattern:"^[A-Za-z0-9]{26}$"`
	Name      string   `json:"name"`
	AnyName   bool     `json:"any_name,omitempty" doc:"A number may be added to the name, to make it unique"`
	Addresses []string `json:"addresses" minItems:"1" maxItems:"20"`
}

// An Admission is what a new manager needs in order to fetch the catalog.
type Admission struct {
	Name        string `json:"name"`
	RecoveryKey string `json:"recovery_key"`
}

// The states of a manager.
const (
	Leading    = "leading"
	Following  = "following"
	StandingBy = "standing-by"
	Behind     = "behind" // it is catching up, or cannot
	Down       = "down"
)

// A ManagerStatus is a manager as the leader sees it.
type ManagerStatus struct {
	Name      string   `json:"name"`
	State     string   `json:"state" enum:"leading,following,standing-by,behind,down"`
	Votes     bool     `json:"votes" doc:"Whether it keeps the log"`
	Version   string   `json:"version,omitempty"`
	Addresses []string `json:"addresses"`
}

// Managers is a list of managers.
type Managers struct {
	Managers []ManagerStatus `json:"managers"`
}

// A Copy is a copy of the catalog that a node keeps up to date.
type Copy struct {
	Node    string    `json:"node"`
	Time    time.Time `json:"time,omitzero" required:"false" doc:"It has every change up to then"`
	Bytes   int64     `json:"bytes"`
	Nearby  bool      `json:"nearby,omitempty" doc:"It is on the manager's own machine"`
	Problem string    `json:"problem,omitempty"`
}
