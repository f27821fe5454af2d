package registry

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/draw"
)

func TestPlacesOnEveryEngine(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, location){
		"a place passes down its own group": placesPassDown,
		"a late text costs no time":         lateTextCostsNoTime,
		"an outage costs no time":           outageCostsNoTime,
		"any history verifies":              anyHistoryVerifies,
		"the losers' answers expire":        drawLosersExpire,
		"a claim against a rejected row":    claimAgainstRejected,
	})
}

const week = 7 * 24 * time.Hour

var firstDeadline = draw.Deadline{AcceptBy: noon.Add(2 * week)}

func lotteryNode(t *testing.T, at location) *Register {
	form := housing()
	form.ByDraw = true
	r := node(t, at, form)
	r.SendNotices()
	return r
}

func applicant(t *testing.T, r *Register, id, phone int) string {
	return accept(t, r, answers(fmt.Sprint(id), fmt.Sprintf("+2135500%05d", phone), "A")).Reference
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sealedPlaces seals a list whose people alternate between two groups. They rank in the order in which they
// came. Whoever is beyond the places that it returns is not drawn.
func sealedPlaces(t *testing.T, r *Register, people int, quota draw.Quota) (references []string, places []draw.Place) {
	var entries []draw.Entry
	for i := range people {
		entry := draw.Entry{Reference: applicant(t, r, i, i), Group: fmt.Sprint(i % 2)}
		references = append(references, entry.Reference)
		entries = append(entries, entry)
		if rank := i/2 + 1; rank <= quota.Winners+quota.Reserve {
			places = append(places, draw.Place{Entry: entry, Reserve: max(rank-quota.Winners, 0)})
		}
	}
	rules := draw.Rules{
		Quotas: map[string]draw.Quota{"0": quota, "1": quota}, Source: draw.Source{Ceremony: "dice", At: noon},
	}
	sealed := must(draw.Close(rules, entries, noon.Add(-time.Hour)))
	succeed(t, r.Close(t.Context()))
	must(r.KeepSeal(t.Context(), sealed, must(r.HistoryMark(t.Context()))))
	succeed(t, r.MarkLeftOut(t.Context(), entries))
	equal(t, string(must(r.SealedList(t.Context()))), string(sealed.Entries))
	return references, places
}

func resultsOf(r *Register, references ...string) string {
	return strings.Join(database.Column(references, func(reference string) string {
		receipt, err := r.Receipt(reference)
		if errors.Is(err, ErrNotFound) {
			return "-"
		}
		return receipt.Result.Wording()
	}), " ")
}

func verifiedPlaces(t *testing.T, r *Register, places []draw.Place) draw.Tally {
	t.Helper()
	text := draw.WriteChanges(must(r.PlaceChanges(t.Context())))
	tally, err := draw.VerifyChanges(places, text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return tally
}

// toldResults empties the queue as if by sending, and returns who was told a result, in order.
func toldResults(t *testing.T, r *Register) (references []string) {
	succeed(t, r.edit(t.Context(), Act{}, func(e *edit) error {
		for {
			taken, err := r.TakeNotices(t.Context(), e.tx, 1)
			if err != nil || len(taken) == 0 {
				return err
			}
			if taken[0].Notice == NoticeResult {
				references = append(references, taken[0].Reference)
			}
		}
	}))
	for _, reference := range references {
		succeed(t, r.NoteTold(t.Context(), reference))
	}
	return references
}

func placesPassDown(t *testing.T, at location) {
	ctx := t.Context()
	r := lotteryNode(t, at)
	all, places := sealedPlaces(t, r, 10, draw.Quota{Winners: 1, Reserve: 3})
	act := Act{By: ThePerson, At: noon.Add(time.Hour)}
	_, err := r.AcceptPlace(ctx, all[0], act)
	equal[error](t, err, ErrNoPlace)
	succeed(t, r.Erase(ctx, all[0]))
	must(r.Withdraw(ctx, all[2], act))
	equal(t, resultsOf(r, all[1], all[9]), " ")

	succeed(t, r.Announce(ctx, places, firstDeadline, noon))
	equal(t, resultsOf(r, all...), "- winner_by withdrawn reserve winner_by reserve reserve reserve not_drawn not_drawn")
	equal(t, must(r.Receipt(all[5])).Result.ReservePlace, 2)
	for range 2 {
		succeed(t, r.TellResults(ctx))
	}
	wantTold := []string{all[1], all[4], all[3], all[5], all[6], all[7], all[8], all[9]}
	equal(t, fmt.Sprint(toldResults(t, r)), fmt.Sprint(wantTold))

	_, err = r.AcceptPlace(ctx, all[3], act)
	equal[error](t, err, ErrNoPlace)
	must(r.AcceptPlace(ctx, all[4], act))
	must(r.AcceptPlace(ctx, all[4], act))
	must(r.DeclinePlace(ctx, all[3], act))
	due := firstDeadline.AcceptBy
	succeed(t, r.LapsePlaces(ctx, due.Add(-time.Millisecond)))
	equal(t, resultsOf(r, all[1]), "winner_by")
	_, err = r.AcceptPlace(ctx, all[1], Act{At: due})
	equal[error](t, err, ErrTooLate)
	succeed(t, r.LapsePlaces(ctx, due))
	equal(t, resultsOf(r, all[1:8]...), "lapsed withdrawn declined accepted winner_by reserve reserve")
	equal(t, must(r.Receipt(all[5])).Result.AcceptBy.Sub(due), week)
	equal(t, fmt.Sprint(toldResults(t, r)), fmt.Sprint([]string{all[1], all[3], all[5]}))

	if r.SetDeadline(ctx, draw.Deadline{AcceptBy: due.Add(-time.Hour)}, noon) == nil {
		t.Error("a deadline was brought forward")
	}
	succeed(t, r.SetDeadline(ctx, draw.Deadline{AcceptBy: due.Add(time.Hour)}, due))
	equal(t, must(r.Receipt(all[5])).Result.AcceptBy.Sub(due), week)
	succeed(t, r.Erase(ctx, all[5]))
	must(r.Withdraw(ctx, all[7], act))
	equal(t, resultsOf(r, all[4], all[6], all[9]), "accepted reserve not_drawn")
	equal(t, verifiedPlaces(t, r, places).Holders, 1)
}

func timeLeft(r *Register, reference string, now time.Time) time.Duration {
	return must(r.Receipt(reference)).Result.AcceptBy.Sub(now)
}

func lateTextCostsNoTime(t *testing.T, at location) {
	ctx := t.Context()
	r := lotteryNode(t, at)
	all, places := sealedPlaces(t, r, 8, draw.Quota{Winners: 2, Reserve: 2})
	succeed(t, r.Announce(ctx, places, firstDeadline, noon))
	due := firstDeadline.AcceptBy
	tell := func(reference string, now time.Time) time.Duration {
		record := must(r.PrepareToTell(ctx, must(r.Find(ctx, reference)), now))
		succeed(t, r.NoteTold(ctx, reference))
		return record.Result.AcceptBy.Sub(due)
	}
	equal(t, tell(all[0], noon.Add(time.Hour)), 0)
	equal(t, tell(all[1], noon.Add(week)), week)
	must(r.AcceptPlace(ctx, all[2], Act{At: due})) // who was never told

	succeed(t, r.LapsePlaces(ctx, due))
	equal(t, resultsOf(r, all[:6]...), "lapsed winner_by accepted winner_by winner_by reserve")
	equal(t, timeLeft(r, all[3], due), 2*week)
	succeed(t, r.LapsePlaces(ctx, due.Add(week)))
	equal(t, resultsOf(r, all[1], all[4]), "lapsed winner_by")
	equal(t, timeLeft(r, all[4], due.Add(week)), week)
	equal(t, verifiedPlaces(t, r, places).Extended, 4)
}

func outageCostsNoTime(t *testing.T, at location) {
	ctx := t.Context()
	r := lotteryNode(t, at)
	all, places := sealedPlaces(t, r, 4, draw.Quota{Winners: 1, Reserve: 1})
	succeed(t, r.Announce(ctx, places, firstDeadline, noon))
	toldResults(t, r)
	due := firstDeadline.AcceptBy
	serve := func(now time.Time) {
		succeed(t, r.NoteServing(ctx, now))
		succeed(t, r.LapsePlaces(ctx, now))
	}
	serve(noon.Add(week)) // as much time is left as was lost
	equal(t, timeLeft(r, all[0], due), 0)

	back := due.Add(3 * week)
	serve(back)
	equal(t, timeLeft(r, all[0], back), week)
	equal(t, len(toldResults(t, r)), 2)
	serve(back.Add(servingBeat))
	equal(t, timeLeft(r, all[0], back), week)
	equal(t, verifiedPlaces(t, r, places).Extended, 2)
}

// Two nodes act at random and at once. The public record must verify, and agree with the database.
func anyHistoryVerifies(t *testing.T, at location) {
	ctx := t.Context()
	nodes := []*Register{lotteryNode(t, at), lotteryNode(t, at)}
	all, places := sealedPlaces(t, nodes[0], 40, draw.Quota{Winners: 5, Reserve: 13})
	var both sync.WaitGroup
	for seed, r := range nodes {
		both.Go(func() {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			err := r.Announce(ctx, places, firstDeadline, noon)
			for day := 0; day < 25; day++ {
				_, isConflict := errors.AsType[Conflict](err)
				if err != nil && !isConflict && !errors.Is(err, ErrNotFound) {
					t.Error(err)
				}
				act := Act{By: ThePerson, At: noon.AddDate(0, 0, day)}
				someone := all[random.IntN(len(all)*2/3)]
				switch random.IntN(8) {
				case 0:
					_, err = r.DeclinePlace(ctx, someone, act)
				case 1:
					_, err = r.Withdraw(ctx, someone, act)
				case 2:
					err = r.Erase(ctx, someone)
				case 3, 4:
					err = errors.Join(r.NoteTold(ctx, someone), r.LapsePlaces(ctx, act.At))
				default:
					_, err = r.AcceptPlace(ctx, someone, act)
				}
			}
		})
	}
	both.Wait()
	tally := verifiedPlaces(t, nodes[0], places)
	results := resultsOf(nodes[1], all...)
	equal(t, strings.Count(results, "accepted"), tally.Accepted)
	equal(t, strings.Count(results, "winner"), tally.Holders-tally.Accepted)
	groups, _, err := nodes[0].CountPlaces(ctx)
	succeed(t, err)
	equal(t, groups["0"].Accepted+groups["1"].Accepted, tally.Accepted)
	if tally.Promoted == 0 {
		t.Error("nobody was promoted, so nothing was tested")
	}
}

func drawLosersExpire(t *testing.T, at location) {
	ctx := t.Context()
	r := lotteryNode(t, at)
	all, places := sealedPlaces(t, r, 8, draw.Quota{Winners: 1, Reserve: 2})
	succeed(t, r.SetRetention(ctx, noon.Add(time.Hour), time.Time{}))
	equal(t, must(r.ApplyRetention(ctx, noon.Add(time.Hour))), 0)
	succeed(t, r.Announce(ctx, places, draw.Deadline{}, noon))
	must(r.DeclinePlace(ctx, all[0], Act{At: noon}))
	must(r.ApplyRetention(ctx, noon.Add(week)))
	erased := database.Column(all, func(reference string) bool { return must(r.Find(ctx, reference)).Erased() })
	equal(t, fmt.Sprint(erased), "[true false false false false false true true]")
	succeed(t, r.LapsePlaces(ctx, noon.Add(100*week)))
	equal(t, resultsOf(r, all...), "declined winner winner reserve reserve reserve not_drawn not_drawn")
	verifiedPlaces(t, r, places)
}

func claimAgainstRejected(t *testing.T, at location) {
	ctx := t.Context()
	r := lotteryNode(t, at)
	staff := Act{By: "amina", Reason: "not the owner", At: noon}
	stranger, owner, third := applicant(t, r, 1, 9), applicant(t, r, 1, 1), applicant(t, r, 1, 8)
	leaver, leaversOther := applicant(t, r, 2, 2), applicant(t, r, 2, 7)
	must(r.Reject(ctx, stranger, staff))
	must(r.Withdraw(ctx, leaver, Act{By: ThePerson, At: noon}))
	claims := must(r.UnopposedClaims(ctx, "", func(Entrant) bool { return true }))
	equal(t, fmt.Sprint(claims), fmt.Sprint([]Entrant{{Reference: owner, Status: Received}}))

	succeed(t, r.Close(ctx))
	mark := must(r.HistoryMark(ctx))
	for _, reference := range []string{owner, third} {
		succeed(t, r.UpholdUnopposed(ctx, reference, noon))
	}
	equal(t, must(r.Find(ctx, owner)).Rival, false)
	_, err := r.KeepSeal(ctx, draw.Sealed{Seal: []byte("stale")}, mark)
	equal(t, err, ErrListChanged)

	succeed(t, r.MarkLeftOut(ctx, []draw.Entry{{Reference: owner}}))
	equal(t, resultsOf(r, owner, stranger, third, leaversOther), " left_out left_out left_out")
	equal(t, fmt.Sprint(toldResults(t, r)), fmt.Sprint([]string{third, leaversOther}))
}
