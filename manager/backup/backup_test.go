package backup

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/manager/catalog"
	"github.com/motley/motley/manager/journal"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A sample is a backup with three entries after its snapshot, each of which adds a token.
type sample struct {
	key  auth.Key
	data []byte
	ends []int // of the snapshot, and of each entry
}

func newSample(t testing.TB) (s sample) {
	dir := t.TempDir()
	s.key = must(auth.OpenKey(filepath.Join(dir, "key")))
	source := Source{s.key, filepath.Join(dir, "db"), dir}
	store := must(journal.OpenStore(slog.New(slog.DiscardHandler), dir, nil))
	defer store.Close()
	c := must(catalog.Open(t.Context(), source.Path, must(store.Open(t.Context(), new(journal.Origin)))))
	defer c.Close()
	var out bytes.Buffer
	w, _, err := source.begin(&out)
	s.ends = []int{must(out.Len(), err)}
	c.SetHooks(func(h *catalog.Hooks) {
		h.Logged = func(at journal.Position, entry []byte) {
			must(0, w.write(frame{Stamp: &Stamp{Position: at}, Entry: entry}))
			s.ends = append(s.ends, out.Len())
		}
	})
	for i := range 3 {
		must(0, c.Update(func(tx *catalog.Tx) error { tx.AddToken(api.Token{ID: fmt.Sprint(i)}, fmt.Sprint(i)); return nil }))
	}
	s.data = out.Bytes()
	return s
}

// tokens returns how many a backup holds.
func (s sample) tokens(t testing.TB, data []byte) (count int, torn, err error) {
	path := filepath.Join(t.TempDir(), "db")
	u, err := Unpack(bytes.NewReader(data), s.key, path)
	if err != nil {
		return 0, nil, err
	}
	c := must(catalog.Open(t.Context(), path, nil))
	defer c.Close()
	count, err = catalog.Get(c, func(tx *catalog.Tx) (int, error) { return len(tx.Tokens()), nil })
	return count, u.Torn, err
}

// Whatever is cut off or changed, a backup gives all the entries before that and none after, and says so.
func FuzzUnpack(f *testing.F) {
	s := newSample(f)
	for _, back := range []uint16{0, 1, 5, 200, 400, 1000, 60000} {
		f.Add(back, byte(0))
		f.Add(back, byte(0x40))
	}
	f.Fuzz(func(t *testing.T, back uint16, flip byte) {
		sound, data := max(len(s.data)-int(back), 0), bytes.Clone(s.data)
		if flip == 0 || back == 0 {
			data = data[:sound]
		} else {
			data[sound] ^= flip
		}
		want := -1
		for want+1 < len(s.ends) && s.ends[want+1] <= sound {
			want++
		}
		got, torn, err := s.tokens(t, data)
		if want < 0 && err == nil || want >= 0 && (err != nil || got != want || (torn == nil) != (len(data) == s.ends[want])) {
			t.Errorf("with %d sound bytes of %v, it gave %d entries, %v and %v", sound, s.ends, got, torn, err)
		}
	})
}

func TestEntriesCannotBeLeftOutOrReadWithAnotherKey(t *testing.T) {
	s := newSample(t)
	if got, torn, err := s.tokens(t, append(bytes.Clone(s.data[:s.ends[1]]), s.data[s.ends[2]:]...)); got != 1 || torn == nil || err != nil {
		t.Errorf("without its second entry, it gave %d, %v and %v", got, torn, err)
	}
	other := sample{key: must(auth.OpenKey(filepath.Join(t.TempDir(), "key")))}
	for _, data := range [][]byte{s.data, bytes.Replace(s.data, []byte(s.key.Cluster()), []byte(other.key.Cluster()), 1)} {
		if _, _, err := other.tokens(t, data); err == nil {
			t.Error("another key has opened it")
		}
	}
}
