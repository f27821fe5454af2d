package sms

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/database"
)

// ErrBudgetSpent means that no more may be sent until the next day.
var ErrBudgetSpent = errors.New("the day's SMS budget is spent")

// A Budget caps the messages of each UTC day. It is counted in the database, so
// it holds across nodes and restarts.
type Budget struct {
	DB    *database.DB
	Daily int64
	// ForCodes is the last part of Daily, which other messages leave alone.
	ForCodes int64
	Log      *slog.Logger

	lastAlert, lastCodeAlert atomic.Int64
}

func day(at time.Time) string { return at.UTC().Format(time.DateOnly) }

// NextDay returns when the budget that covers a time starts again.
func NextDay(at time.Time) time.Time { return at.Truncate(24 * time.Hour).Add(24 * time.Hour) }

// Spend pays for one message.
func (b *Budget) Spend(ctx context.Context, isCode bool, now time.Time) error {
	return b.DB.Transact(ctx, func(tx *sql.Tx) error { return b.spend(ctx, tx, isCode, now) })
}

func (b *Budget) spend(ctx context.Context, tx *sql.Tx, isCode bool, now time.Time) error {
	most := b.Daily
	if !isCode {
		most -= b.ForCodes
	}
	var used int64
	err := tx.QueryRowContext(ctx, `INSERT INTO weir_sms_days (day, used) VALUES ($1, 1)
		ON CONFLICT (day) DO UPDATE SET used = weir_sms_days.used + 1 RETURNING used`, day(now)).Scan(&used)
	if err == nil && used >= most {
		b.alert(isCode, now)
	}
	if err == nil && used > most {
		return ErrBudgetSpent // which rolls the count back
	}
	return err
}

func (b *Budget) alert(isCode bool, now time.Time) {
	last := &b.lastAlert
	if isCode {
		last = &b.lastCodeAlert
	}
	if hour := now.Unix() / 3600; last.Swap(hour) != hour {
		b.Log.Error("the day's SMS budget is spent; messages wait for midnight UTC", "daily_budget", b.Daily, "codes_stopped", isCode)
	}
}

// Refund gives back a message that was paid for at a time and never sent.
func (b *Budget) Refund(ctx context.Context, paidAt time.Time) error {
	_, err := b.DB.Writer.ExecContext(ctx, `UPDATE weir_sms_days SET used = used - 1 WHERE day = $1 AND used > 0`, day(paidAt))
	return err
}

// Used returns how many messages the day has paid for.
func (b *Budget) Used(ctx context.Context, now time.Time) (used int64, err error) {
	err = b.DB.Reader.QueryRowContext(ctx, `SELECT coalesce(max(used), 0) FROM weir_sms_days WHERE day = $1`, day(now)).Scan(&used)
	return used, err
}
