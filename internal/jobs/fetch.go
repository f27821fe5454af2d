package jobs

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/riverqueue/river/riverdriver"

	"github.com/weir/weir/internal/background"
)

const (
	fetchInterval        = 100 * time.Millisecond
	longestFetchInterval = time.Second
)

// fetches keeps River from asking the database about an idle queue at each of its polls.
// River has one interval for them, and being told of new jobs takes a session, which a pooler does not keep.
type fetches struct {
	mu     sync.Mutex
	queues map[string]*fetchTimes
}

type fetchTimes struct {
	backoff background.Backoff
	emptyAt time.Time // zero unless the last fetch found nothing
}

func (f *fetches) of(queue string) *fetchTimes {
	if f.queues == nil {
		f.queues = map[string]*fetchTimes{}
	}
	if f.queues[queue] == nil {
		f.queues[queue] = &fetchTimes{}
	}
	return f.queues[queue]
}

func (f *fetches) isDue(queue string, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	times := f.of(queue)
	// Of two polls on either side of the end of the wait, the earlier fetches. So a busy queue skips none.
	return now.Sub(times.emptyAt) >= times.backoff.Wait(now, fetchInterval, longestFetchInterval)-fetchInterval
}

func (f *fetches) noteJobs(queue string, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	times := f.of(queue)
	times.emptyAt = time.Time{}
	times.backoff.Reset(now)
}

func (f *fetches) noteEmpty(queue string, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.of(queue).emptyAt = now
}

// A sparingDriver is River's, but skips the fetches that are not due.
type sparingDriver struct {
	riverdriver.Driver[*sql.Tx]
	fetches *fetches
}

func (d sparingDriver) GetExecutor() riverdriver.Executor {
	return sparingExecutor{d.Driver.GetExecutor(), d.fetches}
}

type sparingExecutor struct {
	riverdriver.Executor
	fetches *fetches
}

func (e sparingExecutor) JobGetAvailable(
	ctx context.Context, params *riverdriver.JobGetAvailableParams,
) (*riverdriver.JobGetAvailableResult, error) {
	now := time.Now()
	if !e.fetches.isDue(params.Queue, now) {
		return &riverdriver.JobGetAvailableResult{}, nil
	}
	found, err := e.Executor.JobGetAvailable(ctx, params)
	if err != nil {
		return nil, err
	}
	if len(found.Jobs) > 0 {
		e.fetches.noteJobs(params.Queue, now)
	} else {
		e.fetches.noteEmpty(params.Queue, now)
	}
	return found, nil
}
