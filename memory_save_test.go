package weir_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv/norace"
	"github.com/weir/weir/storetest"
)

func trackedMemory(clock *storetest.Clock, maxKeys int) *weir.Memory {
	store := weir.NewMemory(weir.MemoryOptions{Clock: clock.Now, MaxKeys: maxKeys})
	store.Track(weir.Salt{1})
	return store
}

func fiveAnHour(algorithm weir.Algorithm) weir.Limit {
	return weir.Limit{Name: "a", Count: 5, Period: time.Hour, Algorithm: algorithm}
}

func saved(t testing.TB, save func(io.Writer) error) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := save(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func loaded(t *testing.T, clock *storetest.Clock, data []byte) *weir.Memory {
	t.Helper()
	store := trackedMemory(clock, 0)
	if skipped, err := store.Load(bytes.NewReader(data)); skipped > 0 || err != nil {
		t.Fatalf("skipped %d bytes, %v", skipped, err)
	}
	return store
}

func TestTrackedMemoryConforms(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, clock func() time.Time) weir.Store {
		store := weir.NewMemory(weir.MemoryOptions{Clock: clock})
		store.Track(weir.Salt{1})
		return store
	})
}

func TestLoadedMemoryAnswersAsTheSavedOne(t *testing.T) {
	norace.Only(t)
	ops := []weir.Op{weir.OpTake, weir.OpTake, weir.OpTake, weir.OpRefund, weir.OpRenew, weir.OpPeek, weir.OpReset}
	for seed := range uint64(40) {
		random, clock := rand.New(rand.NewPCG(seed, 3)), &storetest.Clock{}
		store, limit := trackedMemory(clock, 0), storetest.RandomLimit(random, "a")
		limit.Period = time.Hour
		limits := []weir.Limit{limit, limit}
		limits[1].Count += 7
		var file []byte
		var checks [4]weir.Check
		for step := range 200 {
			key := random.IntN(len(checks))
			c := &checks[key]
			c.Limiter = limiterOn(store, limits[random.IntN(2)])
			c.Key, c.Op = strconv.Itoa(key), ops[random.IntN(len(ops))]
			weir.Must(weir.AllowAll(t.Context(), checks[key:key+1]...))
			clock.Advance(storetest.RandomPause(random, limit) / 4)
			switch random.IntN(12) {
			case 0:
				store.Sweep()
			case 1:
				file = saved(t, store.SaveAll)
			case 2, 3, 4:
				file = append(file, saved(t, store.SaveChanges)...)
				copied := loaded(t, clock, file)
				for key := range 2 * len(checks) {
					limit, key := limits[key%2], strconv.Itoa(key/2)
					want := weir.Must(limiterOn(store, limit).Peek(t.Context(), key))
					if got := weir.Must(limiterOn(copied, limit).Peek(t.Context(), key)); got != want {
						t.Fatalf("seed %d, step %d, %+v:\ngot  %+v\nwant %+v", seed, step, limit, got, want)
					}
				}
			}
		}
	}
}

func TestSavingCostsWhatChanged(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		clock := &storetest.Clock{}
		store := trackedMemory(clock, 0)
		limit := weir.Limit{Name: "a", Count: 6000, Period: 1e4 * time.Hour, Algorithm: algorithm}
		l, brief := limiterOn(store, limit), limiterOn(store, weir.PerMinute(5))
		for i := range 5000 {
			clock.Advance(time.Microsecond)
			weir.Must(l.Allow(t.Context(), strconv.Itoa(i)))
			weir.Must(l.Allow(t.Context(), "192.0.2.1"))
		}
		file := saved(t, store.SaveChanges)
		weir.Must(brief.Allow(t.Context(), "k"))
		weir.Must(l.Peek(t.Context(), "1"))
		weir.Must(l.AllowN(t.Context(), "192.0.2.1", 1001))
		if changes := saved(t, store.SaveChanges); len(changes) > 0 {
			t.Errorf("a short limit, a peek and a refusal wrote %d bytes", len(changes))
		}
		weir.Must(l.Allow(t.Context(), "192.0.2.1"))
		changes := saved(t, store.SaveChanges)
		if len(changes) > 100 || bytes.Contains(file, []byte("192.0.2.1")) {
			t.Errorf("one request wrote %d bytes, or the key is in the clear", len(changes))
		}
		copied := limiterOn(loaded(t, clock, append(file, changes...)), limit)
		if left := weir.Must(copied.Peek(t.Context(), "192.0.2.1")).Remaining; left != 999 {
			t.Errorf("%d left", left)
		}
	})
}

func TestMoreChangesThanKeysAreStillSaved(t *testing.T) {
	clock := &storetest.Clock{}
	store, limit := trackedMemory(clock, 10), weir.Limit{Name: "a", Count: 5, Period: time.Hour}
	l := limiterOn(store, limit)
	for i := range 100 {
		weir.Must(l.Allow(t.Context(), strconv.Itoa(i)))
	}
	weir.Must(l.AllowN(t.Context(), "spent", 5))
	if weir.Must(limiterOn(loaded(t, clock, saved(t, store.SaveChanges)), limit).Allow(t.Context(), "spent")).Allowed {
		t.Error("the spent key came back")
	}
}

func TestLoadAfterTheClockSteppedBack(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		clock, earlier := &storetest.Clock{}, &storetest.Clock{}
		clock.Advance(30 * time.Minute)
		store, limit := trackedMemory(clock, 0), fiveAnHour(algorithm)
		weir.Must(limiterOn(store, limit).AllowN(t.Context(), "k", 3))
		copied := limiterOn(loaded(t, earlier, saved(t, store.SaveAll)), limit)
		if left := weir.Must(copied.Allow(t.Context(), "k")).Remaining; left != 1 {
			t.Errorf("%d left", left)
		}
	})
}

func TestDamageCostsOnlyItsOwnFrame(t *testing.T) {
	clock := &storetest.Clock{}
	store, limit := trackedMemory(clock, 0), weir.Limit{Name: "a", Count: 1, Period: time.Hour}
	var file []byte
	for key := range 3 {
		weir.Must(limiterOn(store, limit).Allow(t.Context(), strconv.Itoa(key)))
		file = append(file, saved(t, store.SaveChanges)...)
	}
	spentIn := func(data []byte) (spent int) {
		copied := trackedMemory(clock, 0)
		weir.Must(copied.Load(bytes.NewReader(data)))
		for key := range 3 {
			spent += 1 - int(weir.Must(limiterOn(copied, limit).Peek(t.Context(), strconv.Itoa(key))).Remaining)
		}
		return spent
	}
	for i := range file {
		flipped := bytes.Clone(file)
		flipped[i] ^= 0x10
		if spent := spentIn(flipped); spent != 2 {
			t.Errorf("with byte %d flipped, %d of 3 keys are spent", i, spent)
		}
	}
	if spent := spentIn(file[:len(file)-1]); spent != 2 {
		t.Errorf("with a torn tail, %d of 3 keys are spent", spent)
	}
}

// The payload is given a right checksum, or nearly every input would stop there.
func FuzzLoad(f *testing.F) {
	const frameHeader = 12
	for _, algorithm := range storetest.Algorithms {
		store := trackedMemory(&storetest.Clock{}, 0)
		weir.Must(limiterOn(store, fiveAnHour(algorithm)).Allow(f.Context(), "k"))
		f.Add(saved(f, store.SaveAll)[frameHeader:])
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		frame := binary.LittleEndian.AppendUint32([]byte("WLF1"), uint32(len(payload)))
		frame = append(binary.LittleEndian.AppendUint32(frame, crc32.ChecksumIEEE(payload)), payload...)
		clock := &storetest.Clock{}
		store := trackedMemory(clock, 100)
		weir.Must(store.Load(bytes.NewReader(append(frame, payload...))))
		for _, algorithm := range storetest.Algorithms {
			d, _ := limiterOn(store, fiveAnHour(algorithm)).Allow(t.Context(), "k")
			if d.Remaining < 0 || d.Remaining > 4 {
				t.Errorf("%v: %+v", algorithm, d)
			}
		}
		loaded(t, clock, saved(t, store.SaveAll))
	})
}
