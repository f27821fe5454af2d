package jwtkey

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// DefaultRefresh is how often a JWKS at a URL is fetched.
	DefaultRefresh = 5 * time.Minute
	// readPause is the least time between two reads that tokens can cause, and between retries.
	readPause = 5 * time.Second
	// maxReadWait is how long after a read has begun requests still wait for it.
	maxReadWait  = 2 * time.Second
	fetchTimeout = 10 * time.Second
	maxJWKSBytes = 1 << 20
	maxRedirects = 5
)

// JWKSOptions say where a JSON Web Key Set is. Give URL or File.
type JWKSOptions struct {
	URL, File string
	// Refresh is how old the keys may be before they are read again, and so how long a
	// removed key is still believed. The default is DefaultRefresh for a URL, and 5 s for a file.
	Refresh time.Duration
	// Transport fetches the URL. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// A JWKS follows a JSON Web Key Set. It reads only while tokens come, so it needs no closing:
// when its keys are older than Refresh, and, at most every 5 s, when a token fits none of them.
// If a read fails, the last keys stay.
type JWKS struct {
	options JWKSOptions
	log     *slog.Logger
	current atomic.Pointer[keySet]
	// due is when the next read is, and overdue when requests start to wait for it.
	due, overdue atomic.Pointer[time.Time]
	failing      atomic.Bool

	mu sync.Mutex
	// reading is closed when requests should stop waiting. It is nil unless a read is under way.
	reading chan struct{}
	// askedAt is when a token last caused a read.
	askedAt time.Time
	text    []byte
}

// NewJWKS reads a file at once. A URL is first fetched by Prefetch, or for the first token.
func NewJWKS(options JWKSOptions) (*JWKS, error) {
	if (options.URL == "") == (options.File == "") {
		return nil, errors.New("give either the URL of a JWKS or its file")
	}
	if options.Refresh != 0 && options.Refresh < time.Second {
		return nil, errors.New("a JWKS cannot be read more often than once a second")
	}
	j := &JWKS{options: options, log: slog.Default()}
	j.current.Store(&keySet{})
	j.due.Store(&time.Time{})
	j.overdue.Store(&time.Time{})
	if options.File != "" {
		j.options.Refresh = cmp.Or(options.Refresh, readPause)
		return j, j.read()
	}
	j.options.Refresh = cmp.Or(options.Refresh, DefaultRefresh)
	address, err := url.Parse(options.URL)
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return nil, errors.New("write the URL of a JWKS like https://id.example.org/jwks.json")
	}
	return j, nil
}

// SetLogger says where rotations and failed reads are told, in place of slog.Default. Call it before any use.
func (j *JWKS) SetLogger(log *slog.Logger) { j.log = log }

// Prefetch starts to read the keys, so that the first token need not wait.
func (j *JWKS) Prefetch() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.startReading()
}

// Inherit believes the keys that earlier has read from the same URL, until this one has read
// its own. A program that reloads while the provider is down then loses no user.
func (j *JWKS) Inherit(earlier *JWKS) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.text == nil && j.options.URL == earlier.options.URL {
		j.current.Store(earlier.current.Load())
		j.overdue.Store(earlier.overdue.Load())
	}
}

// Failing reports whether the last read failed.
func (j *JWKS) Failing() bool { return j.failing.Load() }

// keys has a read that is due run in the background. Only after a long quiet
// does a request wait for it, since a key may have been removed long ago.
func (j *JWKS) keys(ctx context.Context, now time.Time) *keySet {
	if now.Before(*j.due.Load()) {
		return j.current.Load()
	}
	j.mu.Lock()
	if !now.Before(*j.due.Load()) {
		j.startReading()
	}
	reading := j.reading
	j.mu.Unlock()
	if now.After(*j.overdue.Load()) && !j.Failing() {
		await(ctx, reading)
	}
	return j.current.Load()
}

// keysAfterMiss looks for a rotation. Anyone can make up a token, so the pause is shared by all.
func (j *JWKS) keysAfterMiss(ctx context.Context, now time.Time) *keySet {
	j.mu.Lock()
	if j.reading == nil && now.Sub(j.askedAt) >= readPause && !j.Failing() {
		j.askedAt = now
		j.startReading()
	}
	reading := j.reading
	j.mu.Unlock()
	await(ctx, reading)
	return j.current.Load()
}

func await(ctx context.Context, reading <-chan struct{}) {
	if reading == nil {
		return
	}
	select {
	case <-reading:
	case <-ctx.Done():
	}
}

// startReading needs mu.
func (j *JWKS) startReading() {
	if j.reading != nil {
		return
	}
	reading := make(chan struct{})
	j.reading = reading
	release := sync.OnceFunc(func() { close(reading) })
	patience := time.AfterFunc(maxReadWait, release)
	go func() {
		defer release()
		defer patience.Stop()
		j.report(j.read())
		j.mu.Lock()
		defer j.mu.Unlock()
		j.reading = nil
	}()
}

func (j *JWKS) report(err error) {
	wasFailing := j.failing.Swap(err != nil)
	switch {
	case err != nil && !wasFailing:
		j.log.Error("the JWKS cannot be read; tokens of any other key than those already known will fail",
			"known_keys", len(j.current.Load().keys), "cause", err.Error())
	case err == nil && wasFailing:
		j.log.Info("the JWKS can be read again")
	}
}

func (j *JWKS) read() error {
	text, err := j.load()
	var set *keySet
	if err == nil {
		set, err = readJWKS(text)
	}
	if err != nil {
		j.due.Store(new(time.Now().Add(readPause)))
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !bytes.Equal(text, j.text) {
		if j.text != nil {
			j.log.Info("the JWKS has changed", "keys", len(set.keys))
		}
		j.text = text
		j.current.Store(set)
	}
	j.overdue.Store(new(time.Now().Add(2 * j.options.Refresh)))
	j.due.Store(new(time.Now().Add(j.options.Refresh)))
	return nil
}

func (j *JWKS) load() ([]byte, error) {
	if j.options.File != "" {
		return os.ReadFile(j.options.File)
	}
	client := http.Client{Transport: j.options.Transport, Timeout: fetchTimeout, CheckRedirect: stayOnHost}
	response, err := client.Get(j.options.URL)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the provider answered %s", response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxJWKSBytes))
}

// stayOnHost keeps to the host that the operator chose.
func stayOnHost(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > maxRedirects {
		return errors.New("the provider redirects elsewhere; give the final URL")
	}
	return nil
}
