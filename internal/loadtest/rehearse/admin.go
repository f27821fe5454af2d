package rehearse

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form"
)

// Admin is the admin API of the Weir that serves the form.
type Admin admin.Client

var errNoForm = errors.New("no form is at this path")

func (a Admin) call(ctx context.Context, method, path string, read func(io.Reader) error) error {
	body, err := admin.Client(a).Open(ctx, method, path, nil)
	var refusal admin.Error
	switch {
	case err == nil:
		defer body.Close()
		return read(body)
	case !errors.As(err, &refusal):
		return err
	case refusal.Status == http.StatusNotFound:
		return errNoForm
	case refusal.Status == http.StatusUnauthorized:
		return errors.New("the admin API refused the token; " +
			"set WEIR_ADMIN_TOKEN, or name the site's configuration with -c")
	default:
		return fmt.Errorf("the admin API refused: %w", err)
	}
}

func (a Admin) start(
	ctx context.Context, path string, life time.Duration, whole bool,
) (rehearsal form.Rehearsal, err error) {
	query := url.Values{"path": {path}, "for": {life.String()}, "whole": {strconv.FormatBool(whole)}}
	err = a.call(ctx, http.MethodPost, "/api/rehearsals?"+query.Encode(), decodeInto(&rehearsal))
	return rehearsal, err
}

func decodeInto[Reply any](reply *Reply) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(reply) }
}

func rowsPath(name string) string { return "/api/forms/" + url.PathEscape(name) + "/rehearsal" }

func (a Admin) purge(ctx context.Context, name string) (int, error) {
	var reply struct{ Purged int }
	err := a.call(ctx, http.MethodDelete, rowsPath(name), decodeInto(&reply))
	return reply.Purged, err
}

// Purge deletes the rehearsed rows of the form at a URL, and counts them.
func (a Admin) Purge(ctx context.Context, formURL string) (int, error) {
	parsed, err := ParseURL(formURL)
	if err != nil {
		return 0, err
	}
	rehearsal, err := a.start(ctx, parsed.Path, time.Second, false)
	if err != nil {
		return 0, err
	}
	return a.purge(ctx, rehearsal.Form)
}

func (a Admin) eachRow(ctx context.Context, name string, visit func(reference, subject string)) error {
	return a.call(ctx, http.MethodGet, rowsPath(name), func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		for lines.Scan() {
			if lines.Text() == form.AuditEnd {
				return nil
			}
			reference, subject, _ := strings.Cut(lines.Text(), " ")
			visit(reference, subject)
		}
		return errors.Join(errors.New("the list of stored rows was cut short"), lines.Err())
	})
}

func (a Admin) readInbox(ctx context.Context, name string, after int64) (inbox form.RehearsalInbox, err error) {
	path := rowsPath(name) + "/inbox?after=" + strconv.FormatInt(after, 10)
	err = a.call(ctx, http.MethodGet, path, decodeInto(&inbox))
	return inbox, err
}

func (a Admin) countChecking(ctx context.Context, name string) (int, error) {
	var progress struct{ Checking int }
	err := a.call(ctx, http.MethodGet, rowsPath(name)+"/progress", decodeInto(&progress))
	return progress.Checking, err
}
