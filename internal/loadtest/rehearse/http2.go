package rehearse

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// largestFrame is the least that every server accepts, and so the largest body that is sent over HTTP/2.
	largestFrame = 16 << 10
	// receiveWindow is more than a person ever downloads, so it needs no renewing.
	receiveWindow = 1 << 30
	headerTable   = 4096
)

var errStreamEnded = errors.New("the server ended the stream")

// An http2Session makes one request at a time, on its caller's goroutine. net/http's client would
// keep a goroutine and large buffers for each of thousands of idle connections.
type http2Session struct {
	conn       io.Writer
	framer     *http2.Framer
	encoder    *hpack.Encoder
	block, out bytes.Buffer
	stream     uint32
	// leaving means that the server will take no more requests.
	leaving bool
}

// Writes to a bytes.Buffer cannot fail, so the framer's errors are ignored here, and flush reports the connection's.
func newHTTP2Session(conn io.Writer, reader io.Reader) *http2Session {
	s := &http2Session{conn: conn}
	s.framer = http2.NewFramer(&s.out, reader)
	s.framer.ReadMetaHeaders = hpack.NewDecoder(headerTable, nil)
	s.framer.SetReuseFrames()
	s.encoder = hpack.NewEncoder(&s.block)
	s.out.WriteString(http2.ClientPreface)
	_ = s.framer.WriteSettings(
		http2.Setting{ID: http2.SettingEnablePush, Val: 0},
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: receiveWindow})
	_ = s.framer.WriteWindowUpdate(0, receiveWindow)
	return s
}

func (s *http2Session) flush() error {
	_, err := s.out.WriteTo(s.conn)
	return err
}

// send takes a request as the script writes it, in HTTP/1.1.
func (s *http2Session) send(request []byte) error {
	head, body, _ := bytes.Cut(request, []byte("\r\n\r\n"))
	requestLine, headers, _ := strings.Cut(string(head), "\r\n")
	method, target, _ := strings.Cut(strings.TrimSuffix(requestLine, " HTTP/1.1"), " ")
	_, host, _ := strings.Cut("\r\n"+headers, "\r\nHost: ")
	host, _, _ = strings.Cut(host, "\r\n")
	add := func(name, value string) { _ = s.encoder.WriteField(hpack.HeaderField{Name: name, Value: value}) }
	s.block.Reset()
	add(":method", method)
	add(":scheme", "https")
	add(":authority", host)
	add(":path", target)
	for line := range strings.SplitSeq(headers, "\r\n") {
		name, value, _ := strings.Cut(line, ": ")
		if name != "Host" && name != "Connection" {
			add(strings.ToLower(name), value)
		}
	}
	s.stream = (s.stream + 1) | 1 // a client's streams are odd
	_ = s.framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: s.stream, BlockFragment: s.block.Bytes(), EndHeaders: true, EndStream: len(body) == 0,
	})
	if len(body) > 0 {
		_ = s.framer.WriteData(s.stream, true, body)
	}
	return s.flush()
}

// receive puts the start of the body in kept. After an error, the reply is nil unless it had begun.
func (s *http2Session) receive(kept *bytes.Buffer) (reply *http.Response, err error) {
	for ended := false; !ended; {
		frame, err := s.framer.ReadFrame()
		if err != nil {
			return reply, err
		}
		switch frame := frame.(type) {
		case *http2.MetaHeadersFrame:
			if reply == nil || reply.StatusCode < http.StatusOK {
				reply = replyOf(frame)
			}
			ended = frame.StreamEnded()
		case *http2.DataFrame:
			kept.Write(frame.Data()[:min(len(frame.Data()), keptBody-kept.Len())])
			ended = frame.StreamEnded()
		default:
			if err := s.obey(frame); err != nil {
				return reply, err
			}
		}
	}
	if reply == nil {
		return nil, errStreamEnded
	}
	reply.Close = s.leaving
	return reply, nil
}

func replyOf(frame *http2.MetaHeadersFrame) *http.Response {
	reply := &http.Response{Header: make(http.Header, len(frame.Fields))}
	reply.StatusCode, _ = strconv.Atoi(frame.PseudoValue("status"))
	for _, field := range frame.RegularFields() {
		reply.Header.Add(field.Name, field.Value)
	}
	return reply
}

// obey handles a frame that is no part of a reply.
func (s *http2Session) obey(frame http2.Frame) error {
	switch frame := frame.(type) {
	case *http2.SettingsFrame:
		if size, given := frame.Value(http2.SettingHeaderTableSize); given {
			s.encoder.SetMaxDynamicTableSizeLimit(size)
		}
		if !frame.IsAck() {
			_ = s.framer.WriteSettingsAck()
		}
	case *http2.PingFrame:
		if !frame.IsAck() {
			_ = s.framer.WritePing(true, frame.Data)
		}
	case *http2.GoAwayFrame:
		s.leaving = true
		if frame.LastStreamID < s.stream {
			return errStreamEnded
		}
	case *http2.RSTStreamFrame:
		if frame.StreamID == s.stream {
			return errStreamEnded
		}
	}
	return s.flush()
}
