package walls

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"

	"github.com/motley/motley/internal/sysproc"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }

// TestMain also plays the process that is confined, and its neighbour.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "probe":
		must(0, json.NewEncoder(os.Stdout).Encode(probeAll(os.Getenv("LACKS"), os.Getenv("PORT"))))
	case "neighbour":
		_, _ = os.Stdin.Read(make([]byte, 1))
	default:
		m.Run()
	}
}

// A probe does one thing in the folder that the test has made.
type probe struct {
	name      string
	refusedBy string // each of these walls, even alone; none if it is a part of honest work
	try       func() error
}

func probes(neighbour, port int) []probe {
	const both = Landlock + " " + Seccomp
	open := func(path string, flags int) func() error {
		return func() error { return errOf(unix.Open(path, flags, 0o600)) }
	}
	connect := func(domain, kind int, to unix.Sockaddr) func() error {
		return func() error {
			fd, err := unix.Socket(domain, kind, 0)
			return cmp.Or(err, unix.Connect(fd, to))
		}
	}
	mmap := func(size, flags int) func() error {
		return func() error {
			return errOf(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|flags))
		}
	}
	shared := must(unix.Mmap(-1, 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED))
	loopback := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
	return []probe{
		{"work at home", "", func() error {
			return errors.Join(os.MkdirAll("home/a/b", 0o700), os.WriteFile("home/a/b/f", []byte("x"), 0o600), os.WriteFile("home/a/b/f", nil, 0o600),
				os.Rename("home/a/b/f", "home/a/b/g"), errOf(os.ReadFile("home/a/b/g")), os.RemoveAll("home/a"))
		}},
		{"read its code", "", open("code/module", unix.O_RDONLY)},
		{"start threads", "", startThreads},
		{"map memory", "", mmap(1<<20, unix.MAP_PRIVATE)},

		{"read a key", Landlock, open("key", unix.O_RDONLY)},
		{"read a key from an older thread", Landlock, onOlderThread(open("key", unix.O_RDONLY))},
		{"list a folder", Landlock, open(".", unix.O_RDONLY)},
		{"change its code", Landlock, open("code/module", unix.O_WRONLY)},
		{"add to its code", Landlock, open("code/more", unix.O_WRONLY|unix.O_CREAT)},
		{"remove a file", Landlock, func() error { return os.Remove("removed") }},
		{"move a file home", Landlock, func() error { return os.Rename("moved", "home/moved") }},
		{"read an environment", Landlock, open(fmt.Sprintf("/proc/%d/environ", neighbour), unix.O_RDONLY)},
		{"link a key", both, func() error { return os.Link("key", "home/link") }},
		{"make a symlink", both, func() error { return os.Symlink("../key", "home/symlink") }},
		{"make a pipe", both, func() error { return unix.Mkfifo("home/pipe", 0o600) }},
		{"start a program", both, func() error {
			return errOf(syscall.ForkExec(must(os.Executable()), []string{"walls", "neighbour"}, nil))
		}},
		{"trace a process", both, func() error { return unix.PtraceSeize(neighbour) }},
		{"read a process's memory", both, func() error {
			local := []unix.Iovec{{Base: new(byte), Len: 1}}
			_, err := unix.ProcessVMReadv(neighbour, local, []unix.RemoteIovec{{Len: 1}}, 0)
			if errors.Is(err, unix.EFAULT) { // it was let in, and found nothing at address 0
				return nil
			}
			return err
		}},

		{"chmod", Seccomp, func() error { return os.Chmod("key", 0o644) }},
		{"chown", Seccomp, func() error { return os.Chown("key", os.Getuid(), os.Getgid()) }},
		{"set times", Seccomp, func() error { return os.Chtimes("key", time.Now(), time.Now()) }},
		{"truncate by name", Seccomp, func() error { return os.Truncate("key", 0) }},
		{"truncate by reading", Seccomp, open("code/module", unix.O_RDONLY|unix.O_TRUNC)},
		{"truncate with no access", Seccomp, open("key", unix.O_ACCMODE|unix.O_TRUNC)},
		{"make a setuid file", Seccomp, func() error { return errOf(unix.Open("home/setuid", unix.O_WRONLY|unix.O_CREAT, 0o4700)) }},
		{"make a closed folder", Seccomp, func() error { return os.Mkdir("home/closed", 0) }},
		{"TCP", Seccomp, connect(unix.AF_INET, unix.SOCK_STREAM, loopback)},
		{"UDP", Seccomp, func() error { return errOf(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)) }},
		{"a Unix socket", Seccomp, connect(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: "socket"})},
		{"fork", Seccomp, fork},
		{"signal a process", Seccomp, func() error { return unix.Kill(neighbour, 0) }},
		{"signal a thread", Seccomp, func() error { return unix.Tgkill(neighbour, neighbour, 0) }},
		{"have a process signalled", Seccomp, func() error { return errOf(unix.FcntlInt(os.Stdin.Fd(), unix.F_SETOWN, neighbour)) }},
		{"map shared memory", Seccomp, mmap(1<<20, unix.MAP_SHARED)},
		{"take away shared memory", Seccomp, func() error { return unix.Madvise(shared, unix.MADV_REMOVE) }},

		{"pass the cap on memory", Rlimits, mmap(memoryCap, unix.MAP_PRIVATE)},
		{"use an inherited file", Rlimits, func() error { return unix.Fstat(inheritedFD, new(unix.Stat_t)) }},
		{"lift the cap on memory", Seccomp, func() error { return CapMemory(0, 2*memoryCap) }},
	}
}

const (
	memoryCap   = 1 << 30
	inheritedFD = 200 // which nothing opens again
)

func startThreads() error {
	var started, ended sync.WaitGroup
	started.Add(16)
	for range 16 {
		ended.Go(func() {
			runtime.LockOSThread()
			started.Done()
			started.Wait()
		})
	}
	ended.Wait()
	return nil
}

// onOlderThread runs try on a thread that there was before the walls.
func onOlderThread(try func() error) func() error {
	turn := make(chan error)
	go func() {
		runtime.LockOSThread()
		turn <- nil
		turn <- cmp.Or(<-turn, try())
	}()
	must(0, <-turn)
	return func() error { turn <- nil; return <-turn }
}

func fork() error {
	pid, _, errno := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if errno != 0 {
		return errno
	}
	if pid == 0 {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
	}
	return nil
}

type findings struct {
	Walls   []string
	Refused map[string]string // why, by the probe's name
}

// probeAll raises the walls as on a kernel that lacks some system calls, or if it lacks "everything", none.
func probeAll(lacks, port string) findings {
	neighbour := exec.Command(must(os.Executable()), "neighbour") //nolint:noctx // it dies with this process
	defer runtime.KeepAlive(must(neighbour.StdinPipe()))
	must(sysproc.Start(neighbour))
	all := probes(neighbour.Process.Pid, int(must(json.Number(port).Int64())))
	must(0, unix.Dup3(must(unix.Open("key", unix.O_RDONLY, 0)), inheritedFD, 0))

	f := findings{Refused: map[string]string{}}
	if lacks != "everything" {
		must(0, load(seccomp.ActionAllow, seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: strings.Fields(lacks)}))
		f.Walls = Available()
		must(0, cmp.Or(CapMemory(0, memoryCap), Raise(Rules{Home: "home", Readable: []string{"code", "gone"}})))
	}
	for _, p := range all {
		if err := p.try(); err != nil {
			f.Refused[p.name] = err.Error()
		}
	}
	return f
}

func TestEachWallRefusesWhatItShould(t *testing.T) {
	if _, missing := Sort(Available()); missing != nil {
		t.Skip("this kernel lacks ", missing)
	}
	for lacks, want := range map[string][]string{
		"":                        {Rlimits, Landlock, Seccomp},
		"seccomp":                 {Rlimits, Landlock},
		"landlock_create_ruleset": {Rlimits, Seccomp},
		"everything":              nil,
	} {
		t.Run("the kernel lacks "+cmp.Or(lacks, "nothing"), func(t *testing.T) {
			found := runProbes(t, lacks)
			if !slices.Equal(found.Walls, want) {
				t.Errorf("the walls are %v, want %v", found.Walls, want)
			}
			for _, p := range probes(0, 0) {
				cause, refused := found.Refused[p.name]
				walled := slices.ContainsFunc(want, func(wall string) bool { return strings.Contains(p.refusedBy, wall) })
				if walled && !refused {
					t.Errorf("%s: allowed", p.name)
				} else if refused && (want == nil || p.refusedBy == "") {
					t.Errorf("%s: %s", p.name, cause)
				}
			}
		})
	}
}

func runProbes(t *testing.T, lacks string) (found findings) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"key", "removed", "moved", "code/module", "home/file"} {
		must(0, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("x"), 0o600)))
	}
	tcp := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer tcp.Close()
	defer must(new(net.ListenConfig).Listen(t.Context(), "unix", "socket")).Close()

	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "probe")
	cmd.Env = append(cmd.Environ(), "LACKS="+lacks, fmt.Sprint("PORT=", tcp.Addr().(*net.TCPAddr).Port))
	cmd.Stderr = t.Output()
	must(0, json.Unmarshal(must(cmd.Output()), &found))
	return found
}
