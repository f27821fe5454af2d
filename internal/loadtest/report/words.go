package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Count groups thousands.
func Count[Integer int | int64](n Integer) string { return humanize.Comma(int64(n)) }

// Number keeps a decimal only where it matters.
func Number(x float64) string {
	if x >= 100 {
		return Count(int(math.Round(x)))
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Percent rounds down, so that 100% means everyone.
func Percent[Share ~float64](share Share) string {
	return fmt.Sprintf("%g%%", math.Floor(float64(share)*1000+1e-9)/10)
}

// Seconds is Span for a number of seconds.
func Seconds(seconds float64) string { return Span(time.Duration(seconds * float64(time.Second))) }

// Span writes a duration as the configuration would, to about three figures.
func Span(d time.Duration) string {
	switch {
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	case d >= 10*time.Millisecond:
		d = d.Round(time.Millisecond)
	default:
		d = d.Round(100 * time.Microsecond)
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
