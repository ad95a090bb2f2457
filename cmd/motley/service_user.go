package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// credentialOf returns a user's IDs, with all of its groups, as systemd would give them.
func credentialOf(name string) (*syscall.Credential, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	groups, err := account.GroupIds()
	id := func(text string) uint32 {
		n, _ := strconv.ParseUint(text, 10, 32) // on Unix, IDs are numbers
		return uint32(n)
	}
	credential := &syscall.Credential{Uid: id(account.Uid), Gid: id(account.Gid)}
	for _, group := range groups {
		credential.Groups = append(credential.Groups, id(group))
	}
	return credential, err
}

func (u unit) own(dir string) error { return os.Chown(dir, int(u.user.Uid), int(u.user.Gid)) }

// protectedDirs are what ProtectSystem=full keeps a unit from writing to, though its trial could.
var protectedDirs = []string{"/usr/", "/etc/", "/boot/", "/efi/"}

// adopt gives an empty folder to u's user. Any other may be in use, and keeps its owner.
func (u unit) adopt(dir string) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(protectedDirs, func(protected string) bool { return strings.HasPrefix(dir+"/", protected) }) {
		return fmt.Errorf("%s is among the system's own files, which the service cannot change", dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return err
	}
	fmt.Fprintf(os.Stderr, "giving the empty folder %s to the user %s\n", dir, u.name)
	return u.own(dir)
}
