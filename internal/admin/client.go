package admin

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// A Client calls the admin API for a command.
type Client struct {
	// URL is the listener's. Without a scheme, it is plain HTTP.
	URL   string
	Token string
	// TLS, if set, replaces the system's authorities.
	TLS *tls.Config
}

// Call sends in as JSON to a path such as "/api/keys", and reads the reply into out. Either may be nil.
func (c Client) Call(ctx context.Context, method, path string, in, out any) error {
	body, err := c.Open(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		return nil
	}
	return json.NewDecoder(body).Decode(out)
}

// Open is Call for a reply that is long, or is not JSON. A refusal is an Error with the API's own words.
func (c Client) Open(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, err
		}
	}
	base := strings.TrimSuffix(c.URL, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	// No proxy is used, so the token goes only where the operator said.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: c.TLS}
	response, err := (&http.Client{Transport: transport, Timeout: 15 * time.Minute}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("the admin API cannot be reached; is weir serve running? %w", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := struct{ Detail string }{Detail: "the admin API answered " + response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAPIBody)).Decode(&problem) // or the status will do
	return nil, Error{Status: response.StatusCode, Err: errors.New(problem.Detail)}
}
