package testenv

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"
)

// Pebble is Let's Encrypt's small ACME authority, with a name server for which every name is 127.0.0.1.
type Pebble struct {
	*Process
	Directory string
	// CAFile is what to trust for Directory, and Roots for the certificates that it issues.
	CAFile string
	Roots  *x509.CertPool
}

// StartPebble issues certificates that last for life, after challenges to the ports of these two addresses.
func StartPebble(t T, httpAddr, tlsAddr string, life time.Duration) *Pebble {
	t.Helper()
	address, management, dnsManagement := FreeAddr(t), FreeAddr(t), FreeAddr(t)
	// FreeAddr holds the UDP port on 127.0.0.1.
	dns := "127.0.0.2:" + Port(FreeAddr(t))
	Start(t, "pebble-challtestsrv", "-dns01", dns, "-management", dnsManagement, "-defaultIPv6", "",
		"-http01", "", "-https01", "", "-tlsalpn01", "").AwaitPort(t, dnsManagement)

	dir := t.TempDir()
	own := WriteCertificate(t, dir, "pebble")
	config := WriteFile(t, dir, "pebble.json", fmt.Sprintf(`{"pebble": {
  "listenAddress": %q, "managementListenAddress": %q, "certificate": %q, "privateKey": %q,
  "httpPort": %s, "tlsPort": %s, "certificateValidityPeriod": %.0f
}}`, address, management, own.CertFile, own.KeyFile, Port(httpAddr), Port(tlsAddr), life.Seconds()))
	command := exec.Command("pebble", "-config", config, "-dnsserver", dns)
	command.Env = append(os.Environ(), "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0")
	p := &Pebble{
		Process: StartCommand(t, command), Directory: "https://" + address + "/dir",
		CAFile: own.CertFile, Roots: x509.NewCertPool(),
	}
	p.AwaitPort(t, address)
	p.AwaitPort(t, management)

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: own.Config, DisableKeepAlives: true}}
	response, err := client.Get("https://" + management + "/roots/0")
	if err != nil {
		t.Fatalf("pebble's root: %v", err)
	}
	defer response.Body.Close()
	root, _ := io.ReadAll(response.Body)
	if !p.Roots.AppendCertsFromPEM(root) {
		t.Fatalf("pebble's root is %q", root)
	}
	return p
}
