package node

import (
	"context"
	"sync"
)

// exclusiveWork holds the files in data_dir that only one process may have. At a restart it
// ends early, so that the next process can start while this one finishes its last requests.
type exclusiveWork struct {
	stops []context.CancelFunc
	tasks sync.WaitGroup
}

// run starts work that saves its file and lets go of it when its context ends. It must not race with release.
func (e *exclusiveWork) run(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(ctx)
	e.stops = append(e.stops, stop)
	e.tasks.Go(func() { work(ctx) })
}

// release returns once every file is free.
func (e *exclusiveWork) release() {
	for _, stop := range e.stops {
		stop()
	}
	e.tasks.Wait()
}
