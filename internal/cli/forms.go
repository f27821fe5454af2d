package cli

import (
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
)

// formParts is what forms keep on the node.
type formParts struct{}

func (n *node) openForms() (gateway.Stage, error) { return nil, nil }

func formCommands() []*cobra.Command { return nil }

// checkForms reads the files that forms name, changes nothing, and describes them.
func checkForms(io.Writer, *config.File) error { return nil }

// explainForms says what a form would do with a request.
func explainForms(io.Writer, *config.File, *http.Request) {}
