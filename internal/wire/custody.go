package wire

import "cmp"

// What a node keeps for its managers, on its data port. Each needs a ticket to manage.
const (
	// DirectoryPath has a Directory, to GET or PUT.
	DirectoryPath = "/managers/directory"

	// CopyPath has a backup of the catalog, which the node cannot read. A PUT writes from the
	// offset "at", where 0 replaces it, and brings the node's "mark" up to date.
	CopyPath = "/managers/copy"
)

// A Directory tells a node where to find its managers, and anyone who must rebuild one
// where to find copies of the catalog.
type Directory struct {
	Era      int64    `json:"era"`
	Epoch    int64    `json:"epoch"`
	Restored bool     `json:"restored"` // and not yet confirmed
	Managers []string `json:"managers"`
	Copies   []string `json:"copies"` // addresses of data ports
}

// Before reports whether d comes from an earlier leader than other.
func (d Directory) Before(other Directory) bool {
	return cmp.Or(cmp.Compare(d.Era, other.Era), cmp.Compare(d.Epoch, other.Epoch)) < 0
}
