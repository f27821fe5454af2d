package jobs

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/language"
)

// withoutLink names the texts for a form whose address is not known, by the names of those that link to the receipt.
var withoutLink = map[string]string{"winner": "winner_without_link", "winner_by": "winner_by_without_link"}

// resultWords tells a draw's result. A Text fills in the rest of the placeholders. receipts may be empty.
func resultWords(in *language.Language, result registry.Result, receipts string) string {
	deadline := result.AcceptBy.Format("2006-01-02 15:04 (UTC-07:00)")
	if in.IsRightToLeft() {
		deadline = "\u200e" + deadline + "\u200e" // or the date's parts would be shown in reverse
	}
	wording := result.Wording()
	if receipts == "" {
		wording = cmp.Or(withoutLink[wording], wording)
	}
	return in.Say("sms.result."+wording,
		"place", strconv.Itoa(result.ReservePlace), "time", deadline, "link", receipts+"{reference}")
}

// tellDeadline texts a winner their deadline, and only then lets their place lapse.
func (s *Service) tellDeadline(
	ctx context.Context, at *flowStep, job *river.Job[stepJob], record registry.Record,
) (ending, error) {
	record, err := at.flow.PrepareToTell(ctx, record, time.Now())
	if err != nil {
		return ending{}, s.postpone(err)
	}
	end, err := s.sendText(ctx, at, s.message(at, job.Args.Notice, deliveryID(record.Reference, job.ID), record))
	switch {
	case errors.Is(err, sms.ErrQueued):
		// Nothing will say when the gateway has sent it, and a copy does less harm than a lost place.
		return end, river.JobSnooze(max(time.Hour, sinceQueued(job.JobRow)))
	case err != nil:
		return end, err
	}
	return end, s.postpone(at.flow.NoteTold(ctx, record.Reference))
}
