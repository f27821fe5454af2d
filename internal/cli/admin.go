package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

// adminFlags adds -c and --admin to a command that calls the admin API. Call connect once the flags are parsed.
func adminFlags(cmd *cobra.Command) (connect func() (admin.Client, error)) {
	configPath := configFlag(cmd)
	url := cmd.Flags().String("admin", "",
		"the `URL` of the admin API, whose token is in "+tokenVariable+" (default: both from the configuration)")
	return func() (admin.Client, error) {
		client := admin.Client{URL: *url, Token: os.Getenv(tokenVariable)}
		if client.URL != "" && client.Token != "" {
			return client, nil
		}
		file, err := config.Load(*configPath)
		if err != nil {
			return client, err
		}
		if client.URL == "" && file.Admin.Listen == "" {
			return client, fmt.Errorf("this needs the admin API; add admin: {listen: 127.0.0.1:9090} to %s", *configPath)
		}
		return completeClient(client, file)
	}
}

// completeClient takes from the configuration what the flags and the environment left out.
func completeClient(client admin.Client, file *config.File) (admin.Client, error) {
	generated, _ := os.ReadFile(node.AdminTokenPath(file)) // without one, the API says what to do
	first, _, _ := strings.Cut(string(generated), "\n")
	client.Token = cmp.Or(client.Token, file.Admin.Token, strings.TrimSpace(first))
	if client.URL != "" {
		return client, nil
	}
	host, port, err := net.SplitHostPort(string(file.Admin.Listen))
	if err != nil {
		return client, err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client.URL = net.JoinHostPort(host, port)
	return client, nil
}
