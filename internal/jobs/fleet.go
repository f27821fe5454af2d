package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/database"
)

// A peer is another live worker, and the slots that it holds of each gate.
type peer struct {
	id    string
	slots map[string]int
}

// share returns the slots that a worker may use: an even part, less whatever its
// peers have yet to give up. The same workers get the odd slots of every gate, so
// one of them always has some of each.
func share(id, gate string, total int, peers []peer) int {
	workers := 1
	before := 0 // the workers whose ID sorts before this one's
	free := total
	for _, p := range peers {
		if held, takesPart := p.slots[gate]; takesPart {
			workers++
			free -= held
			if p.id < id {
				before++
			}
		}
	}
	return max(min((total+workers-1-before)/workers, free), 0)
}

// beat renews this worker's lease and its shares.
func (s *Service) beat(ctx context.Context) error {
	until := time.Now().Add(s.Lease)
	granted := make([]int, len(s.gates))
	err := s.DB.InTurn(ctx, database.WorkersLock, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM weir_workers WHERE expires_at < `+s.DB.Clock()); err != nil {
			return err
		}
		peers, err := s.peers(ctx, tx)
		if err != nil {
			return err
		}
		if err := s.readRehearsing(ctx, tx); err != nil {
			return err
		}
		held := map[string]int{}
		for i, g := range s.gates {
			if g.isRehearsal && !s.rehearsing.Load() {
				continue
			}
			// Slots are given up before the commit, and taken up only after it.
			granted[i] = share(s.id, g.name, g.Concurrency, peers)
			held[g.name] = max(g.shrink(granted[i]), granted[i])
		}
		slots, _ := json.Marshal(held) // numbers always encode
		_, err = tx.ExecContext(ctx, `INSERT INTO weir_workers (id, expires_at, slots)
			VALUES ($1, `+s.DB.Clock()+` + $2, $3)
			ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, slots = excluded.slots`,
			s.id, s.Lease.Milliseconds(), string(slots))
		return err
	})
	if err == nil {
		for i, g := range s.gates {
			g.lease(granted[i], until)
		}
	}
	return err
}

func (s *Service) peers(ctx context.Context, tx *sql.Tx) (peers []peer, err error) {
	var id string
	var slots []byte
	each := database.Query(ctx, tx, `SELECT id, slots FROM weir_workers WHERE id <> $1`, s.id)
	err = each(func() {
		p := peer{id: id}
		_ = json.Unmarshal(slots, &p.slots) // beat wrote it
		peers = append(peers, p)
	}, &id, &slots)
	return peers, err
}

// hold notes that a job is in this process's hands, until release is called.
func (s *Service) hold(job int64) (release func()) {
	token := new(byte)
	s.working.Store(job, token)
	return func() { s.working.CompareAndDelete(job, token) }
}

// rescue puts back the running jobs of workers whose lease has ended, which River
// alone would take over a minute to do. It also puts back this worker's own that
// an outage left marked as running: those not in its hands now, nor the last time.
// A step gets its attempt back, as most such jobs were only waiting at the gate.
func (s *Service) rescue(ctx context.Context, suspects map[int64]bool) (stillSuspect map[int64]bool, err error) {
	owner := s.DB.Pick(`attempted_by[cardinality(attempted_by)]`, `attempted_by ->> '$[#-1]'`)
	const running = `SELECT id FROM river_job WHERE state = 'running' AND `
	own, err := database.Query(ctx, s.DB.Reader, running+owner+` = $1`, s.id).IDs()
	if err != nil {
		return nil, err
	}
	lost := []int64{}
	for id := range own {
		if _, working := s.working.Load(id); working {
			delete(own, id)
		} else if suspects[id] {
			lost = append(lost, id)
		}
	}
	among, ids := s.DB.Among("$1", lost)
	rescued, err := database.Query(ctx, s.DB.Writer, `UPDATE river_job SET state = 'available', attempt = attempt - 1
		WHERE state = 'running' AND kind = 'weir_step'
		AND (id`+among+` OR `+owner+` NOT IN (SELECT id FROM weir_workers)) RETURNING id`, ids).IDs()
	if len(rescued) > 0 {
		s.Log.Warn("jobs that a worker left unfinished will run again", "jobs", len(rescued))
	}
	return own, err
}
