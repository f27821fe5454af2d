package simulate

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv/norace"
)

const shortOver = UsualOver / 12

// smallNight is the dashboard's night, with far fewer people in less time.
func smallNight(t *testing.T, without ...Defence) *Result {
	o := Usual(shortOver)
	o.People = 2500
	o.Night = 6 * shortOver
	o.Server.Capacity = 2
	o.Without = without
	return weir.Must(Run(t.Context(), o))
}

func TestDoubleClicksAreStoredTwiceWithoutIdempotency(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	r := smallNight(t, Idempotency)
	if share := float64(r.Duplicated) / float64(r.Served); share < 0.035 || share > 0.065 {
		t.Errorf("%d of %d are stored twice, though 5%% click twice", r.Duplicated, r.Served)
	}
}

func TestNoSurgeComesAfterTheArrivals(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	chart := smallNight(t, Queue).Series.Charts(TimeOfDay(0).After)[1]
	total := make([]float64, len(chart.Lines[0].Values))
	for _, line := range chart.Lines {
		for i, value := range line.Values {
			total[i] += value
		}
	}
	last := int(shortOver / chart.Step)
	if late := slices.Max(total[last:]); late > 1.2*total[last] {
		t.Errorf("%.0f requests a second after the last arrival, against %.0f then", late, total[last])
	}
}

func TestADefenceThatChangesNothingSaysWhy(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	notes := strings.Join(smallNight(t, Pooler, Limits).Notes, " ")
	if !strings.Contains(notes, "pooler makes no difference") || !strings.Contains(notes, "Limits make no difference") {
		t.Errorf("behind the room: %s", notes)
	}
	if r := smallNight(t, Room, Challenge); len(r.Notes) > 0 || r.OverLimit == 0 {
		t.Errorf("without it, %d were over the limit: %s", r.OverLimit, r.Notes)
	}
}

func TestTheServerBearsTheAdvisedRate(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	for _, capacity := range []float64{0.1, 1, 3} {
		for _, without := range []Defences{nil, {Queue}, {CDN, Queue, Idempotency}} {
			o := Usual(shortOver)
			o.People = int(500 * capacity)
			o.Night = 2 * shortOver
			o.Server.Capacity = capacity
			o.Without = without
			r := weir.Must(Run(t.Context(), o))
			advises := strings.HasPrefix(r.adviceSection().Rows[0][1], "admit:")
			if warning := r.failureWarning(); advises == (warning != "") {
				t.Errorf("capacity %v without %v: %s. %s", capacity, without, r.adviceSection().Rows[0][1], warning)
			}
		}
	}
}
