package rules

import (
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"testing"

	"pgregory.net/rapid"
)

func webFrame(flags byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(data))), data...)
}

func TestWebTrailersAreFoundHoweverTheBodyIsCut(t *testing.T) {
	decoy := webFrame(trailersFlag, []byte("grpc-status: 0\r\n"))
	message := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Just(decoy))
	rapid.Check(t, func(t *rapid.T) {
		var frames [][]byte
		for _, data := range rapid.SliceOf(message).Draw(t, "messages") {
			frames = append(frames, webFrame(0, data))
		}
		trailers := rapid.SampledFrom([]string{"grpc-status:16", "a: b\r\nGrpc-Status: 16\r\n"}).Draw(t, "trailers")
		frames = append(frames, webFrame(trailersFlag, []byte(trailers)))
		w := &webTrailers{isText: rapid.Bool().Draw(t, "is text")}
		var body []byte
		for _, frame := range frames {
			if w.isText {
				frame = base64.StdEncoding.AppendEncode(nil, frame)
			}
			body = append(body, frame...)
		}
		for len(body) > 0 {
			length := rapid.IntRange(1, len(body)).Draw(t, "length")
			_, _ = w.Write(body[:length])
			body = body[length:]
		}
		if got := w.addTo(http.Header{}).Get(http.TrailerPrefix + "Grpc-Status"); got != "16" {
			t.Fatalf("the status is %q", got)
		}
	})
}

func FuzzWebTrailers(f *testing.F) {
	f.Add(webFrame(trailersFlag|compressedFlag, []byte("grpc-status: 0")), false)
	f.Add([]byte("gAAAAAA=!!!!"), true)
	f.Fuzz(func(t *testing.T, body []byte, isText bool) {
		w := &webTrailers{isText: isText}
		count, err := w.Write(body)
		w.addTo(http.Header{})
		if count != len(body) || err != nil || len(w.data) > maxWebTrailers {
			t.Errorf("wrote %d of %d bytes and kept %d: %v", count, len(body), len(w.data), err)
		}
	})
}
