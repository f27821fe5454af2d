package line

// Far is how many places behind the last one called a person must be for the
// line's Status to say all there is to know.
const Far = 500

// IsFar reports whether someone just told their position should turn to the Status.
// It is of no use to those who will by then be near their turn.
func (s Standing) IsFar() bool {
	return s.Phase == Waiting && s.Position >= 2*Far && s.Wait-s.Poll > nearWait
}

// Estimate is what the page's script works out for a place far back. It returns
// false when the person must ask for themselves.
func (s Status) Estimate(place uint64) (Standing, bool) {
	if s.Phase != Waiting || place < s.Called+Far {
		return Standing{}, false
	}
	position := place - s.Serving
	wait := s.Speed.wait(position)
	return Standing{Phase: Waiting, Place: place, Position: position, Wait: wait, Poll: pollAfter(position, wait)}, true
}
