package rig

import (
	"fmt"
	"slices"
	"strings"
)

// Medians measures each contender once per round, in turn, so that a noisy moment
// does not fall on one alone, and returns each one's median.
func Medians(rounds int, contenders ...func() float64) []float64 {
	samples := make([][]float64, len(contenders))
	for range rounds {
		for i, measure := range contenders {
			samples[i] = append(samples[i], measure())
		}
	}
	medians := make([]float64, len(contenders))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = samples[i][rounds/2]
	}
	return medians
}

// Header prints the top of a Markdown table.
func Header(columns ...string) {
	fmt.Println()
	Row(columns...)
	Row(slices.Repeat([]string{"---"}, len(columns))...)
}

// Row prints one row.
func Row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

// Thousands formats a rate, as in 41.5k.
func Thousands(rate float64) string { return fmt.Sprintf("%.1fk", rate/1000) }

// Times formats a ratio, as in 2.31x.
func Times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }
