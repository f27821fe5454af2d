package docs_test

import (
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir"
)

const chartPath = "../../docs/images/speed.svg"

var redrawChart = flag.Bool("chart", false, "draw the chart of performance.md again")

// headlineRow matches a row of the page's first table: the work, the peer and the ratio.
var headlineRow = regexp.MustCompile(`(?m)^\| ([^|]+) \| ([^|]+) \| ([\d.]+)x \|$`)

func TestTheChartShowsTheHeadlineTable(t *testing.T) {
	t.Parallel()
	headlines, _, _ := strings.Cut(read("../../docs/performance.md"), "\n## ")
	rows := headlineRow.FindAllStringSubmatch(headlines, -1)
	if len(rows) < 5 {
		t.Fatalf("only %d rows were found", len(rows))
	}
	chart := drawChart(rows)
	if *redrawChart {
		if err := os.WriteFile(chartPath, []byte(chart), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if read(chartPath) != chart {
		t.Error("the chart is stale; run scripts/generate")
	}
}

func drawChart(rows [][]string) string {
	const left, perTimes, rowHeight, top = 440, 80, 28, 34
	height := top + rowHeight*len(rows) + 8
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 %d" font-family="sans-serif" font-size="14">
<rect width="840" height="%[1]d" fill="#fff"/>
<path d="M%[2]d 26V%[1]d" stroke="#555" stroke-dasharray="3"/>
<text x="%[2]d" y="20" text-anchor="middle" fill="#555">as fast as the peer</text>
`, height, left+perTimes)
	for i, row := range rows {
		ratio := weir.Must(strconv.ParseFloat(row[3], 64))
		color := "#0b6b58"
		if ratio < 1 {
			color = "#b3541e"
		}
		y, width := top+rowHeight*i, int(ratio*perTimes)
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`,
			left-10, y+15, html.EscapeString(row[1]+", against "+row[2]))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="20" fill="%s"/>`, left, y, width, color)
		fmt.Fprintf(&svg, "<text x=\"%d\" y=\"%d\">%sx</text>\n", left+max(width, perTimes)+6, y+15, row[3])
	}
	return svg.String() + "</svg>\n"
}
