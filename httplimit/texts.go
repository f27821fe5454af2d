package httplimit

import (
	"strconv"
	"strings"
)

const (
	blockValues = 64
	blockBytes  = 256
)

// texts cuts keys and the values of reply fields from blocks, so that a dozen requests share
// one allocation. Nothing is used twice, as a header may outlive its request.
type texts struct {
	cells []string
	block strings.Builder
}

// values returns an empty list with room for n.
func (t *texts) values(n int) []string {
	if len(t.cells) < n {
		t.cells = make([]string, blockValues)
	}
	values := t.cells[:0:n]
	t.cells = t.cells[n:]
	return values
}

// of copies text, on its own if t is nil.
func (t *texts) of(text []byte) string {
	if t == nil {
		return string(text)
	}
	if t.block.Cap()-t.block.Len() < len(text) {
		t.block.Reset()
		t.block.Grow(max(blockBytes, len(text)))
	}
	start := t.block.Len()
	t.block.Write(text)
	return t.block.String()[start:]
}

func (t *texts) number(n int64) string {
	if n < 100 {
		return strconv.FormatInt(n, 10) // which has these ready
	}
	var digits [20]byte
	return t.of(strconv.AppendInt(digits[:0], n, 10))
}
