package jobs

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/language"
)

const (
	// noticesStep is what reports and the admin API call a form's notices. No step's name starts so.
	noticesStep    = "_notices"
	noticeAttempts = 25
)

// moveNotices keeps a few seconds' notices ready as jobs. The rest cost less as they are,
// and a later one for a single person can still overtake them.
func (r *relay) moveNotices(ctx context.Context) error {
	at := r.flow.notices
	waiting, err := r.flow.NoticesWaiting(ctx, 1)
	r.rush = waiting > 0 && r.flow.InRush()
	if err != nil || waiting == 0 {
		return err
	}
	r.backoff.Reset(time.Now())
	var ready, retrying int
	err = r.DB.Reader.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE attempt = 0), count(*) FILTER (WHERE attempt > 0)
		FROM river_job WHERE state IN ('available', 'retryable') AND queue = $1`, at.queue).Scan(&ready, &retrying)
	// While the gateway fails, only a window's worth spend their attempts on it.
	room := min(2*r.flow.courier.gate.ahead(r.sizes().batch)-ready, r.sizes().window-retrying)
	if r.rush {
		room = min(room, rushBatch)
	}
	if err != nil || room <= 0 {
		return err
	}
	return r.DB.Transact(ctx, func(tx *sql.Tx) error {
		taken, err := r.flow.TakeNotices(ctx, tx, room)
		if err != nil {
			return err
		}
		options := &river.InsertOpts{Queue: at.queue, MaxAttempts: at.Attempts}
		return r.insert(ctx, tx, database.Column(taken, func(d registry.Dispatch) river.InsertManyParams {
			return river.InsertManyParams{Args: stepJob{Run: d.Run, Notice: d.Notice}, InsertOpts: options}
		}))
	})
}

// textOf returns a notice's words: the form's own for that verdict, if it has any.
func (s *Service) textOf(f *flow, notice registry.Notice, record registry.Record) *Text {
	for _, at := range f.steps {
		if at.Text != nil && at.Text.When != "" && at.Text.When == notice.Verdict() {
			return at.Text
		}
	}
	in := s.SMS.Languages.Get(language.Code(record.Language))
	words := in.Say("sms.notice." + string(notice))
	if notice == registry.NoticeResult {
		words = resultWords(in, record.Result, f.receipts)
	}
	return &Text{Words: language.Text{"": words}}
}
