package cli

import (
	"fmt"
	"io"
	"net/http"

	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/rules"
)

// readIssuedKeys lets the limits know the request's key, if it has one.
func readIssuedKeys(file *config.File, limits rules.Config, r *http.Request) (err error) {
	if limits.Keys != nil && r.Header.Get(limits.Keys.Header) != "" {
		limits.Keys.Issued, err = node.ReadAccounts(r.Context(), file)
	}
	return err
}

var tokenFaults = map[jwtkey.Failure]string{
	jwtkey.Malformed:    "it is not a JWT",
	jwtkey.UnknownKey:   "no known key has its kid and algorithm",
	jwtkey.BadSignature: "its signature is wrong, or of another algorithm",
	jwtkey.Expired:      "it has expired",
	jwtkey.NotYetValid:  "it is not valid yet",
	jwtkey.WrongClaims:  "its issuer or audience is not the one configured",
}

// explainCredentials says what becomes of a request's token, and what answers a question about usage.
func explainCredentials(out io.Writer, file *config.File, r *http.Request) {
	if file.APIKeys != nil && r.URL.Path == accounts.UsagePath {
		fmt.Fprintf(out, "\nWeir answers with what the key in %s has left, or 401.\n", file.APIKeys.Header)
	}
	tokens := file.Tokens()
	if tokens == nil {
		return
	}
	hasToken, failure := tokens.Verifier.Check(r)
	if failure != "" {
		fmt.Fprintf(out, "\nIts token is not believed: %s.\n", tokenFaults[failure])
	} else if hasToken {
		fmt.Fprintln(out, "\nIts token is valid.")
	}
}
