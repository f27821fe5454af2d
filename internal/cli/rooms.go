package cli

import (
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
)

// roomParts is what the room, the challenge and the pages keep on the node.
type roomParts struct{}

func (n *node) openChallenge() (gateway.Stage, error) { return nil, nil }

func (n *node) openRooms() (gateway.Stage, error) { return nil, nil }

func roomCommands() []*cobra.Command { return nil }

// checkRooms reads the files that these features name, changes nothing, and describes them.
func checkRooms(io.Writer, *config.File) error { return nil }

// explainRooms says what these features would do with a request.
func explainRooms(io.Writer, *config.File, *http.Request) {}
