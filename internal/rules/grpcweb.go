package rules

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net/http"
	"net/textproto"
	"strings"

	"github.com/weir/weir/internal/stage"
)

// A gRPC-Web body is frames: a byte of flags, four of length, and the data. The last frame holds the trailers.
const (
	webFrameHeader = 5
	compressedFlag = 0x01
	trailersFlag   = 0x80
	maxWebTrailers = 64 << 10
	// base64Quantum is the characters that stand for up to three bytes.
	base64Quantum = 4
)

func isGRPCWeb(header *stage.Header) bool {
	return strings.HasPrefix(header.Get("Content-Type"), "application/grpc-web")
}

// webTrailers finds the trailers in a gRPC-Web reply as it is written, and keeps nothing else of it.
type webTrailers struct {
	// isText means that the body is in base64, and quantum is what has come of its next four characters.
	isText  bool
	quantum []byte

	header []byte
	// left is how much of the frame's data is still to come.
	left uint32
	// data is the trailers' frame's. Nothing is read once that has ended, or the body has proved unreadable.
	data           []byte
	ended, invalid bool
}

// watchWebTrailers returns nil for a reply of any other type.
func watchWebTrailers(out *stage.Outcome) *webTrailers {
	if !isGRPCWeb(&out.Header) {
		return nil
	}
	w := &webTrailers{isText: strings.HasPrefix(out.Header.Get("Content-Type"), "application/grpc-web-text")}
	if out.BodyCopy == nil {
		out.BodyCopy = w
	} else {
		out.BodyCopy = io.MultiWriter(out.BodyCopy, w)
	}
	return w
}

// Write never fails, or the client would lose a reply that only Weir cannot read.
func (w *webTrailers) Write(p []byte) (int, error) {
	if !w.isText {
		w.scan(p)
		return len(p), nil
	}
	// A server pads whenever it flushes, so the text is not one valid encoding, though each quantum is.
	var decoded [3]byte
	for _, c := range p {
		w.quantum = append(w.quantum, c)
		if len(w.quantum) == base64Quantum {
			count, err := base64.StdEncoding.Decode(decoded[:], w.quantum)
			w.invalid = w.invalid || (err != nil && !w.ended)
			w.scan(decoded[:count])
			w.quantum = w.quantum[:0]
		}
	}
	return len(p), nil
}

func (w *webTrailers) scan(p []byte) {
	for len(p) > 0 && !w.ended && !w.invalid {
		if len(w.header) < webFrameHeader {
			p = w.scanHeader(p)
		} else {
			p = w.scanData(p)
		}
		if len(w.header) < webFrameHeader || w.left > 0 {
			continue
		}
		w.ended = w.inTrailers()
		if !w.ended {
			w.header = w.header[:0]
		}
	}
}

func (w *webTrailers) inTrailers() bool { return w.header[0]&trailersFlag != 0 }

func (w *webTrailers) scanHeader(p []byte) (rest []byte) {
	count := min(len(p), webFrameHeader-len(w.header))
	w.header = append(w.header, p[:count]...)
	if len(w.header) == webFrameHeader {
		w.left = binary.BigEndian.Uint32(w.header[1:])
	}
	return p[count:]
}

// scanData keeps the start of trailers that are too long. A client may be able to lengthen them, by an echoed message.
func (w *webTrailers) scanData(p []byte) (rest []byte) {
	count := int(min(int64(len(p)), int64(w.left)))
	if w.inTrailers() {
		w.data = append(w.data, p[:min(count, maxWebTrailers-len(w.data))]...)
	}
	w.left -= uint32(count)
	return p[count:]
}

// addTo returns a copy of a reply's header with the trailers that could be read, named as net/http's are.
func (w *webTrailers) addTo(header http.Header) *stage.Header {
	all := stage.HeaderOf(header.Clone())
	if !w.ended {
		return all
	}
	var data io.Reader = bytes.NewReader(w.data)
	if w.header[0]&compressedFlag != 0 {
		unpacked, err := gzip.NewReader(data)
		if err != nil {
			return all
		}
		data = io.LimitReader(unpacked, maxWebTrailers)
	}
	// No blank line ends them, so there is always an error.
	trailers, _ := textproto.NewReader(bufio.NewReader(data)).ReadMIMEHeader()
	for name, values := range trailers {
		for _, value := range values {
			all.Add(http.TrailerPrefix+name, value)
		}
	}
	return all
}
