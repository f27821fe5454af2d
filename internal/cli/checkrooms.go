package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weir/weir/internal/config"
)

// checkRooms reads the files that the pages name, changes nothing, and describes the rooms and the challenge.
func checkRooms(out io.Writer, file *config.File) error {
	if len(file.Rooms) > 0 {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nROOM\tREQUESTS\tADMITS")
		for _, settings := range file.Rooms {
			fmt.Fprintf(table, "%s\t%s\t%s\n", settings.Name, describeMatches(settings.Matches()), describeRoom(settings))
		}
		_ = table.Flush()
	}
	if len(file.Challenge.Match) > 0 {
		fmt.Fprintf(out, "\nSubmissions that are challenged: %s\n", describeMatches(file.Challenge.Match))
	}
	_, err := file.ReadSite()
	return err
}

func describeMatches(matches []config.Match) string {
	var parts []string
	for _, match := range matches {
		parts = append(parts, config.DescribeMatch(match.HTTP()))
	}
	return strings.Join(parts, "; ")
}

func describeRoom(settings config.Room) string {
	parts := []string{settings.Admit.String()}
	if settings.Capacity > 0 {
		parts = append(parts, fmt.Sprintf("%d at once", settings.Capacity))
	}
	parts = append(parts, fmt.Sprintf("session %v", settings.Session), settings.Order+" order")
	if settings.OnePer != nil {
		parts = append(parts, "one for each "+strings.TrimSuffix(settings.OnePer.Kind+":"+settings.OnePer.Name, ":"))
	}
	if !settings.Opens.IsZero() {
		parts = append(parts, "opens "+settings.Opens.Format(time.RFC3339))
	}
	if !settings.Closes.IsZero() {
		parts = append(parts, "closes "+settings.Closes.Format(time.RFC3339))
	}
	return strings.Join(parts, ", ")
}
