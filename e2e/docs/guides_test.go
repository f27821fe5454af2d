package docs_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// guideStep matches a shell block with any output shown under it, or a picture.
var guideStep = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?|\\]\\(\\.\\./images/([^)]+)\\)")

// Each guide's shell blocks run in order, in one shell. Only the ports differ from what a reader types.
func TestGuides(t *testing.T) {
	t.Parallel()
	if len(guides) < 3 {
		t.Fatalf("the guides are %v", guides)
	}
	for _, guide := range guides {
		t.Run(filepath.Base(guide), func(t *testing.T) {
			t.Parallel()
			text := read(guide)
			shell := startShell(t)
			shown := 0
			for _, step := range guideStep.FindAllStringSubmatch(text, -1) {
				commands, want, picture := step[1], step[2], step[3]
				if picture != "" {
					retakePicture(t, shell, picture)
					continue
				}
				output := shell.run(commands)
				if want == "" {
					continue
				}
				shown++
				if !shows(output, want) {
					t.Fatalf("%s\nprinted:\n%s\nbut the guide shows:\n%s", commands, output, want)
				}
			}
			e2e.Equal(t, "outputs that follow a shell block", shown, strings.Count(text, "```text"))
		})
	}
}

// shows reports whether output has each of the lines in want, in order. "…" stands for any text.
func shows(output, want string) bool {
	pattern := "(?m)"
	for line := range strings.Lines(want) {
		literal := regexp.QuoteMeta(strings.TrimSpace(line))
		pattern += `^\s*` + strings.ReplaceAll(literal, "…", ".*") + `\s*$(?s:.*)`
	}
	return regexp.MustCompile(pattern).MatchString(output)
}

// A shell is a reader's terminal, in an empty folder. It stops at the first command that fails.
type shell struct {
	*testenv.Process
	t     *testing.T
	input io.Writer
	dir   string
	// site, admin and upstream take the places of ports 8080, 9090 and 3000.
	site, admin, upstream string
}

func startShell(t *testing.T) *shell {
	bin := t.TempDir()
	if err := os.Symlink(e2e.WeirBinary(t), filepath.Join(bin, "weir")); err != nil {
		t.Fatal(err)
	}
	s := &shell{t: t, dir: t.TempDir(), site: testenv.FreeAddr(t), admin: testenv.FreeAddr(t), upstream: testenv.FreeAddr(t)}
	command := exec.Command("bash", "-e", "-o", "pipefail")
	command.Dir = s.dir
	command.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE")}
	s.input = weir.Must(command.StdinPipe())
	s.Process = testenv.StartCommand(t, command)
	return s
}

// run returns what the commands print. Like a reader, it lets a server start or reload before it goes on.
func (s *shell) run(commands string) string {
	s.t.Helper()
	const done = "\n(the block has ended)\n"
	ports := strings.NewReplacer(
		"8080", testenv.Port(s.site), "9090", testenv.Port(s.admin), "3000", testenv.Port(s.upstream))
	before := len(s.Output())
	printed := func() string { return s.Output()[before:] }
	if _, err := fmt.Fprintf(s.input, "{\n%s} </dev/null\necho '%s'\n", ports.Replace(commands), done); err != nil {
		s.t.Fatal(err)
	}
	testenv.Eventually(s.t, commands, func() bool { return s.Exited() || strings.Contains(printed(), done) })
	if s.Exited() {
		s.t.Fatalf("%s\nfailed:\n%s", commands, printed())
	}
	switch {
	case strings.Contains(commands, "http.server"):
		s.AwaitPort(s.t, s.upstream)
	case strings.Contains(commands, "weir serve"):
		testenv.Eventually(s.t, "Weir to start", func() bool { return strings.Contains(printed(), "msg=listening") })
	case strings.Contains(commands, "kill -HUP"):
		testenv.Eventually(s.t, "the reload", func() bool { return strings.Contains(printed(), "reloaded") })
	}
	return printed()
}
