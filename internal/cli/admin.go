package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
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
	if file.Admin.TLS == nil {
		return client, nil
	}
	client.URL = "https://" + client.URL
	client.TLS, err = trustOnly(string(file.Admin.TLS.Cert))
	return client, err
}

// trustOnly accepts the certificate in a file, under its own name: a command reaches the listener by address.
func trustOnly(path string) (*tls.Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trust.RootCAs.AddCert(leaf)
	if len(leaf.DNSNames) > 0 {
		trust.ServerName = strings.Replace(leaf.DNSNames[0], "*", "admin", 1)
	} else if len(leaf.IPAddresses) > 0 {
		trust.ServerName = leaf.IPAddresses[0].String()
	}
	return trust, nil
}
