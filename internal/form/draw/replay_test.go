package draw

import (
	"strings"
	"testing"
)

// In the north A has won, and B and C are reserves. In the south X has won, and Y is a reserve.
var twoGroups = []Place{
	{Entry{"A", "north"}, 0}, {Entry{"X", "south"}, 0},
	{Entry{"B", "north"}, 1}, {Entry{"Y", "south"}, 1}, {Entry{"C", "north"}, 2},
}

const honestChanges = `at,event,reference,group,accept_by,accept_within
2027-08-01T12:00:00Z,deadline,,,2027-08-15T12:00:00Z,604800
2027-08-02T12:00:00Z,accepted,X,south,,
2027-08-15T12:00:00Z,lapsed,A,north,,
2027-08-15T12:00:00Z,promoted,B,north,2027-08-22T12:00:00Z,
`

func TestOnlyAnHonestRecordVerifies(t *testing.T) {
	tally, err := VerifyChanges(twoGroups, []byte(honestChanges))
	if err != nil || tally.Holders != 2 || tally.Accepted != 1 || tally.Promoted != 1 {
		t.Fatal(tally, err)
	}
	const promotion = "2027-08-15T12:00:00Z,promoted,B,north,2027-08-22T12:00:00Z,\n"
	for _, c := range []struct{ old, new, want string }{
		{"promoted,B", "promoted,C", "line 5: C was promoted out of turn"},
		{"promoted,B,north", "promoted,Y,south", "no place free in its group"},
		{"promoted,B", "promoted,Z", `"Z" has no place`},
		{promotion, "", "was not passed to B"},
		{promotion, promotion + strings.Replace(promotion, "B", "C", 1), "no place free"},
		{"08-22T12", "08-16T12", "not given the announced time"},
		{"15T12:00:00Z,lapsed", "15T11:59:59Z,lapsed", "had not missed a deadline"},
		{"lapsed,A,north", "lapsed,X,south", "had not missed a deadline"},
		{"08-02T12", "08-15T12", "no place to accept"},
		{"accepted,X", "accepted,Y", "no place to accept"},
		{"accepted,X,south,,", "deadline,,,2027-08-10T12:00:00Z,604800", "can only move later"},
		{"accepted,X,south,,", "extended,A,north,2027-08-16T12:00:00Z,", "had not missed a deadline"},
		{"accepted,X,south,,", "extended,A,north,2027-08-14T12:00:00Z,", "no earlier deadline"},
		{"accepted,X,south,,", "extended,B,north,2027-08-16T12:00:00Z,", "no earlier deadline"},
		{"lapsed", "vanished", "not an event"},
		{"at,event", "when,event", "not a record of changes"},
		{"604800", "soon", "line 2"},
	} {
		_, err := VerifyChanges(twoGroups, []byte(strings.Replace(honestChanges, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func FuzzVerifyChanges(f *testing.F) {
	f.Add([]byte(honestChanges))
	f.Fuzz(func(t *testing.T, changes []byte) {
		tally, err := VerifyChanges(twoGroups, changes)
		if err == nil && (tally.Holders > 2 || tally.Accepted > tally.Holders || tally.Accepted < 0) {
			t.Errorf("two places gave %+v", tally)
		}
	})
}
