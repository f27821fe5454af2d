package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

// audit records a command that has read or changed people's data without the API. action is as in an
// admin.Call, and failure is how the command ended. As with a call, the log's outage stops nothing.
func audit(cmd *cobra.Command, file *config.File, action string, failure error) {
	entry := admin.CommandEntry(systemUser(), cmd.CommandPath(), action, failure)
	entry.Node, _ = os.Hostname()
	saved, closeStore, err := node.OpenAdminStore(file)
	if err == nil {
		defer func() { _ = closeStore() }()
		err = entry.Save(context.WithoutCancel(cmd.Context()), saved)
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "weir: this is missing from the audit log:", err)
	}
}

// systemUser has brackets in it, so that it cannot be taken for an account's name.
func systemUser() string {
	name := fmt.Sprint(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name) + " (system user)"
}
