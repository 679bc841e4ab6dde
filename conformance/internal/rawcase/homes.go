package rawcase

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
)

// restart closes the adapter, lets meanwhile loose on its folder, and opens it again.
func (b *bench) restart(rule trial.Rule, meanwhile func(dir string) error) {
	b.Succeeds(rule, "closing the adapter", b.store.Close())
	b.Must(meanwhile(b.home.Dir))
	b.store = b.OpenAdapter(rule, b.home)
}

var reopen = newStep("close the adapter and open it again", func(b *bench) {
	b.restart(trial.Shared, func(string) error { return nil })
	b.audit(trial.Shared)
})

// elsewhere takes a step through a second adapter on the same home, as another
// process would, and then reads through the first.
func elsewhere(s step) step {
	return newStep("through a second adapter on the same home, "+s.Text, func(b *bench) {
		first := b.store
		b.store = b.OpenAdapter(trial.Shared, b.home)
		b.audit(trial.Shared)
		s.Do(b)
		b.Succeeds(trial.Shared, "closing the second adapter", b.store.Close())
		b.store = first
		b.audit(trial.Shared)
	})
}

// nextDoor takes steps in another home.
func nextDoor(steps ...step) step {
	return newStep(trial.Within("in another home", steps), func(b *bench) {
		other := newBenchAt(b.T, "next door")
		other.names, other.builds = b.names, 100
		other.audit(trial.HomesApart)
		for _, s := range steps {
			s.Do(other)
			b.audit(trial.HomesApart)
		}
	})
}

// A local store goes with its folder, and one on a server stays. Either will
// do, so long as inventory and search agree. A ledger kept beside the store
// gives itself away here.
var loseFolder = newStep("close the adapter, delete its folder and open it again", func(b *bench) {
	b.restart(trial.Lists, os.RemoveAll)
	if _, summary, err := b.read(adapter.Selection{All: true}); errors.Is(err, adapter.ErrDamaged) {
		b.drop(trial.OwnsUp)
	} else if summary == (adapter.Summary{}) {
		b.forget()
	}
	b.audit(trial.Lists)
})

var damage = newStep("close the adapter, overwrite every file in its folder, open it again and drop", func(b *bench) {
	b.restart(trial.OwnsUp, overwriteFiles)
	_, summary, err := b.read(adapter.Selection{All: true})
	b.Expect(trial.OwnsUp, err == nil || errors.Is(err, adapter.ErrDamaged), "the error damaged, or a true inventory", "%v", err)
	if err == nil {
		if summary == (adapter.Summary{}) {
			b.forget()
		}
		b.audit(trial.OwnsUp)
	}
	b.drop(trial.OwnsUp)
})

func overwriteFiles(dir string) error {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return errors.Join(os.Remove(path), os.WriteFile(path, bytes.Repeat([]byte("damaged "), 1024), 0o600))
	})
	if errors.Is(err, fs.ErrNotExist) { // the store is on a server
		return nil
	}
	return err
}
