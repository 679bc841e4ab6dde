package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return data
}

var buckets = []string{"large", "small", "tiny"}

// contents holds values by bucket and key.
type contents map[[2]string]string

func (db *DB) contents() (contents, error) {
	all := contents{}
	return all, db.View(func(tx *Tx) error {
		for _, bucket := range buckets {
			for key := range tx.Keys(bucket, "") {
				all[[2]string{bucket, key}] = string(tx.Get(bucket, key))
			}
		}
		return nil
	})
}

func create(t testing.TB) *DB {
	db := At(filepath.Join(t.TempDir(), "test.db"))
	must(t, db.Create(func(*Tx) error { return nil }))
	return db
}

// churn commits random puts and deletions, and makes the same in model.
func churn(t testing.TB, db *DB, random *rand.Rand, model contents, keys int, deleting float64) {
	must(t, db.Update(func(tx *Tx) error {
		for range keys {
			shape := random.IntN(len(buckets))
			at := [2]string{buckets[shape], fmt.Sprintf("%040d", random.IntN([]int{3, keys, 2}[shape]))}
			if random.Float64() < deleting {
				delete(model, at)
				tx.Delete(at[0], at[1])
			} else {
				model[at] = strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN([]int{6000, 300, 10}[shape]))
				tx.Put(at[0], at[1], []byte(model[at]))
			}
		}
		return nil
	}))
}

// sample has branch, leaf, overflow, inline and free pages.
func sample(t testing.TB) (*DB, contents) {
	db, model, random := create(t), contents{}, rand.New(rand.NewPCG(1, 2))
	for range 4 {
		churn(t, db, random, model, 60, 0.1)
	}
	return db, model
}

func increment(tx *Tx) error {
	n, _ := strconv.Atoi(string(tx.Get("tiny", "n")))
	tx.Put("tiny", "n", strconv.AppendInt(nil, int64(n+1), 10))
	return nil
}

// A false alarm would cost a user their feed stream.
func TestSoundStoresPassTheCheck(t *testing.T) {
	db, model, random := create(t), contents{}, rand.New(rand.NewPCG(3, 4))
	for round := range 40 {
		churn(t, db, random, model, 1+random.IntN(4000), []float64{0, 0.2, 0.95, 1}[round/3%4])
		must(t, os.Remove(db.clock.path)) // so the next transaction checks everything
		if got, err := db.contents(); err != nil || !maps.Equal(got, model) {
			t.Fatalf("round %d: %d values of %d, %v", round, len(got), len(model), err)
		}
	}
}

// harmlessOrReported opens data as the store that held want, to write and to read.
func harmlessOrReported(t *testing.T, name string, data, published []byte, want contents) (reported bool) {
	t.Helper()
	last, _ := parseTick(published)
	must(t, errors.Join(os.WriteFile(name, data, 0o600), os.WriteFile(name+".tick", last.with(0), 0o600)))
	db := At(name)
	err := db.Update(func(*Tx) error { return nil })
	if errors.Is(err, ErrDamaged) {
		if !bytes.Equal(read(t, name), data) {
			t.Error("a damaged store was written to")
		}
		return true
	}
	if got, readErr := db.contents(); err != nil || readErr != nil || !maps.Equal(got, want) {
		t.Errorf("damage went unreported: %d values of %d, %v, %v", len(got), len(want), err, readErr)
	}
	return false
}

func TestDamageIsHarmlessOrReported(t *testing.T) {
	db, want := sample(t)
	var used int
	must(t, db.View(func(tx *Tx) error { used = int(tx.raw.Size()); return nil }))
	sound, published, size := read(t, db.path)[:used], read(t, db.clock.path), os.Getpagesize()
	outcomes := map[bool]int{}
	try := func(at int, with ...byte) {
		data := slices.Clone(sound)
		copy(data[at:], with)
		if outcomes[harmlessOrReported(t, db.path, data, published, want)]++; t.Failed() {
			t.Fatalf("with %x at byte %d of page %d", with, at%size, at/size)
		}
	}
	for page := 0; page < used; page += size {
		// Each field of the header and of the first elements, or of the meta page.
		for _, at := range []int{0, 8, 10, 12, 15, 16, 20, 24, 27, 28, 32, 48, 64, 72, 200, size - 1} {
			try(page+at, sound[page+at]^1)
		}
		try(page+10, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0xff) // a freelist of a million million pages
		try(page, make([]byte, size)...)
		if kind, _ := kindAndCount(sound[page:]); kind == branchPage {
			for target := range used / size { // itself, its ancestors and freed pages among them
				try(page+24, byte(target))
			}
		}
		outcomes[harmlessOrReported(t, db.path, sound[:page], published, want)]++
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("%d reported and %d harmless", outcomes[true], outcomes[false])
	}
}

func FuzzDamage(f *testing.F) {
	db, want := sample(f)
	sound, published := read(f, db.path), read(f, db.clock.path)
	f.Add(uint32(0), []byte{})
	f.Add(uint32(2*4096+12), []byte{0xff, 0xff, 0xff, 0x7f})
	f.Add(uint32(4096+64), []byte{1})
	f.Fuzz(func(t *testing.T, at uint32, with []byte) {
		data := slices.Clone(sound)
		copy(data[int(at)%len(data):], with)
		harmlessOrReported(t, db.path, data, published, want)
	})
}

// rot changes the file as a failing disk would, leaving no trace in its times.
func rot(t *testing.T, db *DB, change func(data []byte)) {
	data := read(t, db.path)
	change(data)
	now, _ := db.clock.read()
	must(t, os.WriteFile(db.path, data, 0o600))
	must(t, db.clock.publish(now, stampOf(db.path)))
}

func TestRotInAValueIsFound(t *testing.T) {
	db := create(t)
	must(t, db.Update(func(tx *Tx) error { tx.Put("tiny", "key", []byte("walrus")); return nil }))
	rot(t, db, func(data []byte) { data[bytes.Index(data, []byte("walrus"))]++ })
	if _, err := db.contents(); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), db.path) {
		t.Error(err)
	}
}

func TestAPanicWhileOpeningLeavesNoLock(t *testing.T) {
	db, _ := sample(t)
	rot(t, db, func(data []byte) {
		for page := range slices.Chunk(data, os.Getpagesize()) {
			if kind, _ := kindAndCount(page); kind == freelistPage {
				page[8] = 0
			}
		}
	})
	if err := db.Update(increment); !errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	}
	other, err := bolt.Open(db.path, 0, &bolt.Options{ReadOnly: true, Timeout: 1})
	must(t, err)
	must(t, other.Close())
}

func TestAnOlderStoreIsRefused(t *testing.T) {
	for name, goBack := range map[string]func(db *DB, old, oldTick []byte) *DB{
		"the file is restored": func(db *DB, old, _ []byte) *DB {
			must(t, os.WriteFile(db.path, old, 0o600))
			return At(db.path)
		},
		"both files are restored under a process": func(db *DB, old, oldTick []byte) *DB {
			must(t, errors.Join(os.WriteFile(db.path, old, 0o600), os.WriteFile(db.clock.path, oldTick, 0o600)))
			return db
		},
		"bbolt falls back to its other meta page": func(db *DB, _, _ []byte) *DB {
			var commit int
			must(t, db.View(func(tx *Tx) error { commit = tx.raw.ID(); return nil }))
			rot(t, db, func(data []byte) { data[commit%2*os.Getpagesize()+metaRoot]++ })
			return At(db.path)
		},
	} {
		db, _ := sample(t)
		old, oldTick := read(t, db.path), read(t, db.clock.path)
		must(t, db.Update(increment))
		if err := goBack(db, old, oldTick).Update(increment); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "older") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAMissingStoreIsNotStartedAgain(t *testing.T) {
	db := create(t)
	must(t, os.Remove(db.path))
	if err := db.Update(increment); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
	if _, err := os.Stat(db.path); err == nil {
		t.Error("it was created")
	}
}

func TestAFailedTransactionChangesNothing(t *testing.T) {
	db, want := sample(t)
	refused := errors.New("refused")
	if err := db.Update(func(tx *Tx) error { return errors.Join(increment(tx), refused) }); !errors.Is(err, refused) {
		t.Error(err)
	}
	if got, err := db.contents(); err != nil || !maps.Equal(got, want) {
		t.Error(len(got), err)
	}
}

func TestVersionShowsOnlyOthersWrites(t *testing.T) {
	db := create(t)
	before := db.Version()
	must(t, db.Update(increment))
	if db.Version() != before {
		t.Error("its own write shows")
	}
	must(t, At(db.path).Update(increment))
	if db.Version() == before {
		t.Error("another's write does not show")
	}
}

func TestNoWriteIsLost(t *testing.T) {
	db := create(t)
	var wg sync.WaitGroup
	for _, handle := range []*DB{db, db, At(db.path), At(db.path)} {
		wg.Go(func() {
			for range 10 {
				if err := handle.Update(increment); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if got, err := db.contents(); got[[2]string{"tiny", "n"}] != "40" {
		t.Error(got, err)
	}
}

func FuzzParseTick(f *testing.F) {
	f.Add(tick{1, 2}.with(3))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, n := parseTick(data); (got != tick{} || n != 0) && !bytes.Equal(got.with(n), data) {
			t.Errorf("%x was read as %v, %d", data, got, n)
		}
	})
}
