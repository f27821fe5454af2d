package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/accounts/lines"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
)

const keyedLimit = "api_keys: {required: true}\nlimits: [{name: api, key: api-key, rate: {pro: 1000000/1m}}]\n"

// issuedKeys gives half of the keys to one account, and the rest to an account each.
func issuedKeys(b *bench, n int) {
	s := b.newSite(keyedLimit)
	store := accounts.New(accounts.Options{Dir: s.dataDir(), Log: slog.Default()})
	store.Configure(rules.Config{Keys: &rules.KeyOptions{}})
	inLanes(fillingLanes, n, func(i int) {
		weir.Must(store.Issue(ctx, accounts.Order{Account: fmt.Sprint("customer-", i%2*i), Plan: "pro"}))
	})
	s.start(linear)
	s.names["account"] = "customer-0"
	const order = `{"account": "customer-0"}`
	s.admin(flat, "POST /api/keys", order)
	key := s.call("POST /api/keys", order).Get("key").Str
	s.get(flat, "a proxied GET", http.StatusOK, "/", "X-API-Key", key)
	s.get(flat, "GET /_weir/usage", http.StatusOK, "/_weir/usage", "X-API-Key", key)
	s.adminOnEach(flat, "DELETE /api/keys/{key}", "", "key", each(turns, func(int) string {
		return s.call("POST /api/keys", order).Get("id").Str
	}))
	s.admin(flat, "GET /api/keys", "")
	s.adminAs(flat, "of one account", "GET /api/keys?account=customer-0", "")
	s.admin(flat, "GET /api/accounts", "")
	s.adminAs(linear, "a search", "GET /api/accounts?containing=nobody", "")
	s.admin(flat, "GET /api/accounts/{account}", "")
	s.best(flat, "PATCH /api/accounts/{account}", func(turn int) {
		s.call("PATCH /api/accounts/{account}", fmt.Sprintf(`{"rates": {"api": "%d/1s"}}`, 1000+turn))
	})
	s.admin(flat, "GET /api/plans", "")
	s.once(flat, "a reload", func() { s.Reload(b, s.config) })
	s.command(flat, "keys issue", "customer-1")
	s.command(flat, "keys account", "customer-1")
	s.command(flat, "keys revoke", key)
	s.command(linear, "keys list", "")
}

// usage leaves a file for each process and day, as nodes do.
func usage(b *bench, accountCount, days, processes int) {
	s := b.newSite(keyedLimit)
	folder := filepath.Join(s.dataDir(), "usage")
	b.Check(os.MkdirAll(folder, 0o700))
	var sheet []byte
	for i := range accountCount {
		sheet = lines.Append(sheet, fmt.Sprint("customer-", i), "", "120", "api", "150")
	}
	sheet = lines.Append(sheet, "1")
	var from string
	for ago := range days {
		from = time.Now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly)
		for process := range processes {
			testenv.WriteFile(b, folder, fmt.Sprintf("%s.p%d.v1", from, process), string(sheet))
		}
	}
	s.start(flat)
	if rows := s.call("GET /api/usage?account=customer-1&from="+from, "").Get("usage.#").Int(); rows != int64(days) {
		b.Fatalf("%d days were exported, of %d", rows, days)
	}
	s.adminAs(linear, "as JSON", "GET /api/usage?from="+from, "")
	s.adminAs(linear, "of one account", "GET /api/usage?account=customer-1&from="+from, "")
	s.command(linear, "keys usage", "--from "+from)
}

func keySets(b *bench, n int) {
	var private ed25519.PrivateKey
	set := strings.Join(each(n, func(i int) string {
		private = ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%032d", i))
		public := base64.RawURLEncoding.EncodeToString(private[ed25519.SeedSize:])
		return fmt.Sprintf(`{"kty": "OKP", "crv": "Ed25519", "kid": "%d", "x": %q}`, i, public)
	}), ",")
	file := testenv.WriteFile(b, b.TempDir(), "jwks.json", `{"keys": [`+set+`]}`)
	open := func() *jwtkey.JWKS { return weir.Must(jwtkey.NewJWKS(jwtkey.JWKSOptions{File: file})) }
	b.time(linear, "NewJWKS", func() { open() })
	keys, later := open(), open()
	b.once(flat, "Prefetch", later.Prefetch)
	b.time(flat, "Inherit, Failing and Failures", func() {
		later.Inherit(keys)
		later.Failing()
		jwtkey.Failures()
	})
	verifier := weir.Must(jwtkey.New(jwtkey.Options{JWKS: keys}))
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	check := func() {
		if _, failure := verifier.Check(request); failure != "" {
			b.Fatalf("a token failed: %s", failure)
		}
	}
	user := 0
	signAndCheck := func() {
		user++
		token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": strconv.Itoa(user)})
		token.Header["kid"] = strconv.Itoa(n - 1)
		request.Header.Set("Authorization", weir.Must(token.SignedString(private)))
		check()
	}
	b.time(flat, "signing a new token, and Check", signAndCheck)
	b.time(flat, "Check, of a token seen before", check)
}

func debts(b *bench, n int) {
	client := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(b).Addr})
	b.Cleanup(func() { _ = client.Close() })
	shared := weir.Must(redisstore.New(client, redisstore.Options{Timeout: time.Minute, OnFailure: weir.FailClosed}))
	b.Cleanup(func() { _ = shared.Close() })
	settling := func(where string, store weir.Store, keys int) {
		l := limiter(store, "debts", weir.TokenBucket)
		overspend := func(i int) {
			key := strconv.Itoa(i)
			weir.Must(l.Settle(ctx, key, 10, 2*plenty.Count, weir.Must(l.AllowN(ctx, key, 10))))
		}
		inParallel(keys, overspend)
		b.best(flat, "AllowN and Settle, "+where, func(turn int) { overspend(keys + turn) })
	}
	settling("in memory", inMemory(), n)
	settling("in Redis, with a tenth of the keys", shared, n/10)

	config := oneRule(httplimit.Rule{Name: "tokens"})
	config.InContext = true
	handler := weir.Must(httplimit.New(config)).Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		httplimit.FromContext(r.Context())
		b.Check(httplimit.Settle(r.Context(), "tokens", 2))
	}))
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	visitors := 0
	visit := func() {
		visitors++
		request.RemoteAddr = address(visitors) + ":1"
		handler.ServeHTTP(httptest.NewRecorder(), request)
	}
	lap(n, visit)
	b.time(flat, "FromContext and Settle", visit)
}
