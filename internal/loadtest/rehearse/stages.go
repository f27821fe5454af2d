package rehearse

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/internal/loadtest/crowd"
)

// A part of the journey is a stage at which people can be held up.
type part int

const (
	connectingStage part = iota
	pageStage
	lineStage
	challengeStage
	formStage
	smsStage
	checksStage
	generatorStage
	stageCount
)

var stageNames = [stageCount]string{
	"connecting", "the page", "the line", "the challenge", "the form", "SMS codes", "the checks", "the generator itself",
}

var stageOfStep = [...]part{
	crowd.Page: pageStage, crowd.Poll: lineStage, crowd.Watch: lineStage,
	crowd.Solve: challengeStage, crowd.Submit: formStage,
}

// A Stage is the seconds that a person spent held up at one part of the journey, on average.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// stageTimes are in seconds, summed over everyone.
type stageTimes [stageCount]float64

func (times *stageTimes) add(at part, span time.Duration) { times[at] += max(span, 0).Seconds() }

// addRequest counts a request that began at a time, and the pause that its reply brings.
func (times *stageTimes) addRequest(j *job, result *outcome, began, retry time.Duration) {
	at := stageOfStep[j.Step]
	if result.Cause == heldCause {
		at = generatorStage
	}
	times.add(generatorStage, began-j.At)
	times.add(connectingStage, result.connecting)
	times.add(at, result.At-began-result.connecting)
	switch result.Verdict {
	case crowd.Wait, crowd.Far:
		times.add(lineStage, result.After)
	case crowd.Refused, crowd.Failed:
		times.add(at, max(result.After, retry))
	case crowd.Done:
		times.add(at, result.After)
	default:
	}
}

// ranked puts the narrowest first, and leaves out those that nobody met.
func (times *stageTimes) ranked(people int) []Stage {
	stages := []Stage{}
	for at, total := range times {
		if total > 0 {
			stages = append(stages, Stage{stageNames[at], total / float64(max(people, 1))})
		}
	}
	slices.SortStableFunc(stages, func(a, b Stage) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return stages
}
