package node

import (
	"context"
	"os"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sleep"
)

const watchInterval = time.Second

// watchFiles returns a channel that asks for a reload, or nil if nothing is to be watched.
func (s *server) watchFiles(watch *fileWatch) <-chan struct{} {
	if watch == nil {
		return nil
	}
	changes := make(chan struct{}, 1)
	s.run(func(ctx context.Context) {
		for sleep.For(ctx, watchInterval) == nil {
			if watch.hasSettled() {
				select {
				case changes <- struct{}{}:
				default:
				}
			}
		}
	})
	return changes
}

// A fileWatch polls a configuration and the files that it names. Polling follows the link that a
// mounted ConfigMap swaps, and works on file systems that send no events.
type fileWatch struct {
	configPath string
	// seen has nil for a file that is missing.
	seen    map[string]os.FileInfo
	changed bool
}

// newFileWatch returns nil without a path.
func newFileWatch(configPath string) *fileWatch {
	if configPath == "" {
		return nil
	}
	w := &fileWatch{configPath: configPath, seen: map[string]os.FileInfo{configPath: stat(configPath)}}
	w.followNames()
	return w
}

// hasSettled reports a change once a whole interval has passed without another, so that
// a file that is still being written, or a certificate without its new key, is not read.
func (w *fileWatch) hasSettled() bool {
	changing := false
	for path, before := range w.seen {
		now := stat(path)
		changing = changing || !isSameVersion(before, now)
		w.seen[path] = now
	}
	settled := w.changed && !changing
	w.changed = changing
	if settled {
		w.followNames()
	}
	return settled
}

// followNames keeps the old list if the configuration cannot be read. The reload reports why.
func (w *fileWatch) followNames() {
	file, err := config.Read(w.configPath)
	if err != nil {
		return
	}
	w.seen = map[string]os.FileInfo{w.configPath: w.seen[w.configPath]}
	for _, path := range file.NamedFiles() {
		w.seen[path] = stat(path)
	}
}

func stat(path string) os.FileInfo {
	info, _ := os.Stat(path)
	return info
}

func isSameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
