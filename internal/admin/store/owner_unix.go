//go:build unix

package store

import (
	"os"
	"syscall"
)

// matchOwner gives a file to its folder's owner. Without this, a command run with sudo
// would leave a file that the server cannot open.
func matchOwner(path, dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || owner.Uid == 0 {
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}
