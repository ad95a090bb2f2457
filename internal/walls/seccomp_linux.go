package walls

import (
	"os"
	"runtime"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// allowedCalls are what Go's runtime, or C's under cgo, and a task need. Some exist on one
// architecture only. Among those left out are chmod, chown, utimes, xattrs and truncation by
// name, which some or all versions of Landlock would let through.
var allowedCalls = strings.Fields(`
	brk mmap mprotect mremap munmap madvise
	clone exit exit_group futex getpid gettid rseq set_robust_list sched_getaffinity sched_yield
	rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack tgkill restart_syscall
	clock_gettime clock_nanosleep gettimeofday nanosleep getrandom
	epoll_create1 epoll_ctl epoll_pwait eventfd2 poll ppoll
	read pread64 write writev pwrite64 lseek recvmsg close fcntl fstat fsync fdatasync ftruncate
	openat newfstatat fstatat readlinkat getdents64 mkdirat unlinkat renameat`)

// refusedUses returns, for some allowed calls, the arguments with which they are refused.
func refusedUses() map[string][]seccomp.ArgumentConditions {
	test := func(op seccomp.Operation) func(uint32, uint64) seccomp.Condition {
		return func(argument uint32, value uint64) seccomp.Condition {
			return seccomp.Condition{Argument: argument, Operation: op, Value: value}
		}
	}
	anyOf, noneOf := test(seccomp.BitsSet), test(seccomp.BitsNotSet)
	is, not, over := test(seccomp.Equal), test(seccomp.NotEqual), test(seccomp.GreaterThan)
	const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWCGROUP
	return map[string][]seccomp.ArgumentConditions{
		// It may start threads and signal them, but no process.
		"clone":  {{noneOf(0, unix.CLONE_THREAD)}, {anyOf(0, namespaces)}},
		"tgkill": {{not(0, uint64(os.Getpid()))}},
		// The other commands take locks and leases, or have the kernel signal a process.
		"fcntl": {{over(1, unix.F_SETFL)}},
		// The cap on memory does not count these.
		"mmap": {{anyOf(3, unix.MAP_SHARED|unix.MAP_GROWSDOWN)}},
		// These take away pages that other processes share.
		"madvise": {{is(2, unix.MADV_REMOVE)}, {is(2, unix.MADV_HWPOISON)}},
		// Its parent must be able to remove whatever it makes.
		"mkdirat": {{not(2, 0o700)}},
		"openat": {
			// Before version 3, Landlock lets both of these empty any file.
			{anyOf(2, unix.O_TRUNC), noneOf(2, unix.O_ACCMODE)},
			{anyOf(2, unix.O_WRONLY), anyOf(2, unix.O_RDWR)},
			{anyOf(2, unix.O_CREAT), anyOf(3, unix.S_ISUID|unix.S_ISGID)},
		},
	}
}

// canFilterCalls offers the kernel a filter at address 0, which it reads only if it takes filters.
func canFilterCalls() bool {
	_, unknown := arch.GetInfo("")
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, 0)
	return unknown == nil && errno == unix.EFAULT
}

func filterCalls(Rules) error {
	machine, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	// Each call gets a filter of its own. Once the library's code has looked at an argument, it
	// takes that for the number of the call in any rule that follows.
	for name, uses := range refusedUses() {
		refused := seccomp.SyscallGroup{Action: seccomp.ActionErrno}
		for _, use := range uses {
			refused.NamesWithCondtions = append(refused.NamesWithCondtions, seccomp.NameWithConditions{Name: name, Conditions: use})
		}
		if err := load(seccomp.ActionAllow, refused); err != nil {
			return err
		}
	}
	known := slices.DeleteFunc(slices.Clone(allowedCalls), func(name string) bool {
		_, exists := machine.SyscallNames[name]
		return !exists
	})
	return load(seccomp.ActionErrno,
		seccomp.SyscallGroup{Action: seccomp.ActionAllow, Names: known},
		// A filter cannot see this call's flags. Told that there is no such call, C falls back on clone.
		seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}})
}

// load adds a filter to every thread. A call must pass all that have been added.
func load(otherwise seccomp.Action, groups ...seccomp.SyscallGroup) error {
	runtime.LockOSThread() // the thread that gives up new privileges must be the one that loads
	defer runtime.UnlockOSThread()
	return seccomp.LoadFilter(seccomp.Filter{
		NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{DefaultAction: otherwise, Syscalls: groups},
	})
}
