package httplimit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/digits"
)

// ByField counts each value of a field in a JSON, urlencoded or multipart body, or
// in the query. Dots reach into JSON objects: "user.name". Case, spaces, invisible
// marks and the script of digits make no difference. The handler gets the body intact.
//
// A request cannot hide the field: a body over Config.MaxFieldBody gets 413, an
// encoded one 415, and two different values 400.
func ByField(name string) Key {
	path := strings.Split(name, ".")
	return Key{name: "field:" + name, fold: foldField, read: func(v *visit) identity {
		if problem := v.readBody(); problem != nil {
			return identity{problem: problem}
		}
		mediaType, parameters, _ := mime.ParseMediaType(v.request.Header.Get("Content-Type"))
		if charset := strings.ToLower(parameters["charset"]); strings.HasPrefix(charset, "utf-") && charset != "utf-8" {
			return identity{problem: &badRequest{http.StatusUnsupportedMediaType, "Send the body as UTF-8."}}
		}
		// Many servers read JSON whatever its declared type.
		values := jsonValues(bytes.TrimPrefix(v.body, []byte("\xef\xbb\xbf")), path)
		values = append(values, formValues(v.request.URL.RawQuery, name)...)
		switch mediaType {
		case "application/x-www-form-urlencoded":
			values = append(values, formValues(string(v.body), name)...)
		case "multipart/form-data":
			values = append(values, multipartValues(v.body, parameters["boundary"], name)...)
		}
		for i, value := range values {
			values[i] = foldField(value)
		}
		return only(values, name)
	}}
}

func foldField(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Cc) {
			return -1
		}
		return unicode.ToLower(r)
	}, digits.ToASCII(norm.NFKC.String(value)))
}

// readBody buffers the body, up to the limit, and leaves it for the handler to read again.
func (v *visit) readBody() *badRequest {
	r, limit := v.request, v.middleware.maxFieldBody
	if r.Body == nil || r.Body == http.NoBody {
		return nil
	}
	if !v.bodyRead && r.ContentLength <= limit {
		v.body, v.bodyErr = io.ReadAll(io.LimitReader(r.Body, limit+1))
		v.bodyRead = true
		rest := io.Reader(r.Body)
		if v.bodyErr != nil {
			rest = failingReader{v.bodyErr}
		}
		r.Body = replayedBody{io.MultiReader(bytes.NewReader(v.body), rest), r.Body}
	}
	switch encoding := r.Header.Get("Content-Encoding"); {
	case !v.bodyRead || int64(len(v.body)) > limit:
		return &badRequest{http.StatusRequestEntityTooLarge, fmt.Sprintf("The body may be %d bytes at most.", limit)}
	case v.bodyErr != nil:
		return &badRequest{http.StatusBadRequest, "The body could not be read."}
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return &badRequest{http.StatusUnsupportedMediaType, "Send the body without a Content-Encoding."}
	}
	return nil
}

type replayedBody struct {
	io.Reader
	io.Closer
}

type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) { return 0, f.err }

// jsonValues returns every value at the path. Names match in any case and may
// repeat, because JSON readers differ on both.
func jsonValues(body []byte, path []string) (values []string) {
	if len(path) == 0 {
		var text string
		if json.Unmarshal(body, &text) != nil {
			text = string(body)
		}
		return []string{text}
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	_, _ = decoder.Token()
	for decoder.More() {
		token, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		if name, _ := token.(string); strings.EqualFold(name, path[0]) {
			values = append(values, jsonValues(value, path[1:])...)
		}
	}
	return values
}

// formValues keeps the pairs that url.ParseQuery drops and lenient servers accept.
func formValues(encoded, name string) (values []string) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(unescape(key), name) {
			values = append(values, unescape(value))
		}
	}
	return values
}

func unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}

func multipartValues(body []byte, boundary, name string) (values []string) {
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		if err != nil {
			return values
		}
		if strings.EqualFold(part.FormName(), name) {
			value, _ := io.ReadAll(part)
			values = append(values, string(value))
		}
	}
}
