package accounts

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/weir/weir/internal/accounts/usage"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/csvfile"
)

// An export is the use on a range of days, of one account or of all.
type export struct {
	reading  *usage.Reading
	from, to time.Time
	account  string
}

func (s *Store) parseExport(query url.Values) (e export, err error) {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	e = export{account: query.Get("account")}
	e.to, err = parseDay(query, "to", today)
	if err != nil {
		return e, err
	}
	e.from, err = parseDay(query, "from", e.to.AddDate(0, 0, 1-e.to.Day()))
	oldest := today.AddDate(0, 0, -usage.KeptDays)
	switch {
	case err != nil:
		return e, err
	case e.from.After(e.to):
		return e, admin.Mistake(`"from" is after "to"`)
	case e.from.Before(oldest):
		return e, admin.Mistake("use is kept for %d days, so from %s", usage.KeptDays, oldest.Format(usage.DayFormat))
	}
	// Another node's clock may be a little ahead.
	if tomorrow := today.AddDate(0, 0, 1); e.to.After(tomorrow) {
		e.to = tomorrow
	}
	e.reading, err = s.usage.Read()
	return e, err
}

func parseDay(query url.Values, name string, otherwise time.Time) (time.Time, error) {
	if query.Get(name) == "" {
		return otherwise, nil
	}
	day, err := time.Parse(usage.DayFormat, query.Get(name))
	if err != nil {
		return day, admin.Mistake("%q must be a day, written like %s", name, otherwise.Format(usage.DayFormat))
	}
	return day, nil
}

// each holds one day in memory at a time.
func (e export) each(ctx context.Context, use func(usage.Row) error) error {
	for day := e.from; !day.After(e.to); day = day.AddDate(0, 0, 1) {
		rows, err := e.reading.Day(ctx, day, e.account)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := use(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// serveExport reads everything once before it answers. That finds the CSV's columns, and
// lets a day that cannot be read be an error rather than a short file.
func (s *Store) serveExport(w http.ResponseWriter, r *http.Request) {
	e, err := s.parseExport(r.URL.Query())
	format := r.URL.Query().Get("format")
	if !slices.Contains([]string{"", "json", "csv"}, format) {
		err = admin.Mistake(`"format" is json or csv`)
	}
	rules := map[string]int64{}
	if err == nil {
		err = e.each(r.Context(), func(row usage.Row) error {
			maps.Copy(rules, row.Spent)
			return nil
		})
	}
	if err != nil {
		admin.Fail(w, r, err)
		return
	}
	if format == "csv" {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		err = e.writeCSV(r.Context(), w, slices.Sorted(maps.Keys(rules)))
	} else {
		w.Header().Set("Content-Type", "application/json")
		err = e.writeJSON(r.Context(), w)
	}
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

func (e export) writeCSV(ctx context.Context, out io.Writer, rules []string) error {
	file := csv.NewWriter(out)
	header := []string{"day", "account", "requests"}
	for _, rule := range rules {
		header = append(header, "spent:"+rule)
	}
	_ = file.Write(header) // Error reports it
	err := e.each(ctx, func(row usage.Row) error {
		cells := []string{row.Day, csvfile.Guard(row.Account), decimal(row.Requests)}
		for _, rule := range rules {
			cells = append(cells, decimal(row.Spent[rule]))
		}
		return file.Write(cells)
	})
	if err != nil {
		return err
	}
	file.Flush()
	return file.Error()
}

func (e export) writeJSON(ctx context.Context, out io.Writer) error {
	_, _ = io.WriteString(out, `{"usage":[`) // the last write reports it
	encoder := json.NewEncoder(out)
	separator := ""
	err := e.each(ctx, func(row usage.Row) error {
		_, _ = io.WriteString(out, separator)
		separator = ","
		return encoder.Encode(row)
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, "]}\n")
	return err
}
