package api

import (
	"time"

	"github.com/motley/motley/internal/layout"
)

// The calls on files.
var (
	StatFiles  = Call[Paths, Files]{"files/stat", Viewer, Repeatable, "Describe those of some paths that exist"}
	GetFile    = Call[Path, File]{"files/get", Viewer, Repeatable, "Describe a file or folder"}
	ListFiles  = Call[FileQuery, Files]{"files/list", Viewer, Repeatable, "List a page of a folder"}
	MatchFiles = Call[Path, Files]{"files/match", Viewer, Repeatable, "List the files that a job would read for a file, folder or glob"}
	Locate     = Call[Ranges, Located]{"files/locate", Viewer, Repeatable, "Find the pieces of files, with tickets to read them"}
	GetUsage   = Call[Path, Usage]{"files/usage", Viewer, Repeatable, "Total the files at a path"}
	CheckFiles = Call[Check, Healths]{"files/check", Viewer, Repeatable, "Tell how safe a page of the files at a path is"}
	GetSafety  = Call[None, Safety]{"files/safety", Viewer, Repeatable, "Tell how safe all stored data is, as last surveyed"}
	MakeFolder = Call[Path, None]{"files/make-folder", User, Repeatable, "Make a folder and those above it"}
	Move       = Call[Rename, None]{"files/move", User, Repeatable, "Rename a file or folder"}
	Remove     = Call[Removal, None]{"files/remove", User, Repeatable, "Move a file or folder to the trash"}
	Restore    = Call[Path, None]{"files/restore", User, Repeatable, "Bring back what was last removed from a path"}
	ListTrash  = Call[Path, Files]{"files/trash", User, Repeatable, "List what has been removed at or below a path"}
	Share      = Call[Sharing, None]{"files/share", User, Repeatable, "Let everyone read a file or folder, or stop them"}
	SetPolicy  = Call[PolicyChange, None]{"files/set-policy", User, Repeatable, "Change how a file or folder is protected"}

	OpenUpload   = Call[PolicyChange, layout.Intent]{"uploads/open", User, Repeatable, "Start writing at a path"}
	Place        = Call[layout.Vacancy, layout.Placement]{"uploads/place", User, Repeatable, "Choose nodes for a stripe, with tickets to write to them"}
	CommitUpload = Call[Commit, None]{"uploads/commit", User, Repeatable, "Name files whose pieces are written, and keep the upload open for another hour"}
	CloseUpload  = Call[Upload, None]{"uploads/close", User, Repeatable, "End an upload, and delete the pieces that it did not commit"}
)

// MaxBatch is the most paths, ranges or files in one call.
const MaxBatch = 1000

// StagingFolder returns where a user's local inputs and outputs stay for a while.
func StagingFolder(user string) string { return StagingPrefix + user }

// RelationFolder returns where the results of a user's workflows are kept for reuse.
func RelationFolder(user string) string { return StagingFolder(user) + "/relations" }

// StagingPrefix starts the path of every staging folder.
const StagingPrefix = "/.staging-"

// A Path names a file or folder, from the root.
type Path struct {
	Path string `json:"path"`
}

// Paths is several paths.
type Paths struct {
	Paths []string `json:"paths" maxItems:"1000"`
}

// A FileQuery asks for a page of a folder, or for a file.
type FileQuery struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty"`
	After     string `json:"after,omitempty" doc:"The last path of the page before"`
}

// A File is a file or a folder.
type File struct {
	ID       layout.FileID `json:"id"`
	Path     string        `json:"path"`
	Folder   bool          `json:"folder"`
	Size     int64         `json:"size"`
	Digest   string        `json:"digest,omitempty"`
	Policy   layout.Policy `json:"policy"`
	Owner    string        `json:"owner"`
	Shared   bool          `json:"shared"`
	Modified time.Time     `json:"modified"`
	Expires  time.Time     `json:"expires,omitzero" required:"false" doc:"When it leaves the trash or a staging folder"`

	Unreadable bool `json:"unreadable,omitempty" doc:"Too many of its pieces are out of reach; only files/stat tells"`
}

// Files is a page of files.
type Files struct {
	Files []File `json:"files"`
	More  bool   `json:"more,omitempty"`
}

// Ranges asks where some bytes lie.
type Ranges struct {
	Ranges []layout.Range `json:"ranges" maxItems:"1000"`
}

// Located holds the first stripes of each range. Ask again for any that are left out.
type Located struct {
	Stripes [][]layout.Stripe `json:"stripes"`
}

// Usage totals some files.
type Usage struct {
	Path        string `json:"path"`
	Files       int64  `json:"files"`
	Size        int64  `json:"size"`
	StoredBytes int64  `json:"stored_bytes" doc:"With replicas and parity"`
}

// A Check asks for a page of Healths.
type Check struct {
	Path   string `json:"path"`
	After  string `json:"after,omitempty"`
	Verify bool   `json:"verify,omitempty" doc:"Have the nodes read every piece first"`
}

// Health tells how safe a file is.
type Health struct {
	Path     string        `json:"path"`
	Policy   layout.Policy `json:"policy"`
	Survives int           `json:"survives" doc:"How many more nodes or disks may fail; negative if it cannot be read now"`
	Intended int           `json:"intended" doc:"How many its policy allows for"`
	State    string        `json:"state" enum:"healthy,converting,degraded,unreadable"`
}

// Healths is a page of the health of files.
type Healths struct {
	Files []Health `json:"files"`
	More  bool     `json:"more,omitempty"`
}

// Safety counts the stripes of everyone's files, those in the trash included.
type Safety struct {
	Surveyed   time.Time `json:"surveyed,omitzero" required:"false" doc:"Absent until the manager's first survey"`
	Healthy    int64     `json:"healthy"`
	Degraded   int64     `json:"degraded" doc:"Readable, but with fewer pieces in reach than their policy asks"`
	Unreadable int64     `json:"unreadable"`
	Survives   int       `json:"survives" doc:"How many more nodes or disks may fail before some stripe is lost; negative if one cannot be read now, and 0 if there are none"`
	Repairs    int       `json:"repairs" doc:"Degraded stripes that are being mended, or are next in line"`
	Moves      int       `json:"moves" doc:"The same for draining, balancing and gathering, and the files being recoded"`
}

// Stripes returns how many stripes there are.
func (s Safety) Stripes() int64 { return s.Healthy + s.Degraded + s.Unreadable }

// A Rename moves a file or folder to a new path, or into the folder at To.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Removal removes a file or folder.
type Removal struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty" doc:"Needed for a folder that is not empty"`
	Purge     bool   `json:"purge,omitempty" doc:"Delete it now, with whatever the trash holds from that path"`
}

// Sharing changes who may read a file or folder.
type Sharing struct {
	Path   string `json:"path"`
	Shared bool   `json:"shared"`
}

// A PolicyChange gives the policy for a path.
type PolicyChange struct {
	Path   string        `json:"path"`
	Policy layout.Policy `json:"policy,omitempty" doc:"replica-N, rs-K-M or default. An upload without one takes its folder's"`
}

// An Upload names an open upload.
type Upload struct {
	Intent layout.IntentID `json:"intent"`
}

// A Commit adds files and folders, all or none. A file that is already there
// with the same bytes is left as it is.
type Commit struct {
	Intent    layout.IntentID `json:"intent"`
	Folders   []string        `json:"folders,omitempty" maxItems:"1000"`
	Files     []Written       `json:"files,omitempty" maxItems:"1000"`
	Overwrite bool            `json:"overwrite,omitempty" doc:"Move a different file at the same path to the trash"`
}

// Written is a file whose pieces are on their nodes.
type Written struct {
	Path    string         `json:"path"`
	Content layout.Content `json:"content"`
}
