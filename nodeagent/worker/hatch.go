package worker

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// mostAtOnce is how many files go through a hatch together.
const mostAtOnce = 64

// A hatch is one end of the socket through which an agent hands open files to a worker.
type hatch struct{ *os.File }

func newHatch() (agents, workers hatch, _ error) {
	syscall.ForkLock.RLock() // so that no other child inherits them
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return agents, workers, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	// Files that a worker leaves waiting count against a limit that all its user's processes share.
	_ = unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_SNDBUF, 4<<10)
	return hatch{os.NewFile(uintptr(fds[0]), "hatch")}, hatch{os.NewFile(uintptr(fds[1]), "hatch")}, nil
}

// send gives descriptors away.
func (h hatch) send(fds []int) error {
	if len(fds) == 0 {
		return nil
	}
	for _, fd := range fds {
		defer unix.Close(fd)
	}
	return unix.Sendmsg(int(h.Fd()), []byte{0}, unix.UnixRights(fds...), nil, 0)
}

// receive takes the descriptors of one send. It returns fewer if this process has too many open.
func (h hatch) receive(count int) ([]int, error) {
	if count == 0 {
		return nil, nil
	}
	const fdSize = 4
	control := make([]byte, unix.CmsgSpace(count*fdSize))
	_, size, _, _, err := unix.Recvmsg(int(h.Fd()), make([]byte, 1), control, 0)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}
