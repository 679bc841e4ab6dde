//go:build linux

package main

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
)

// run runs the command on the corpus. The principal "all" may read and diagnose
// every page, as whoever ran init may, and so is the costliest.
func (r *run) run(args ...string) cost {
	return command(r.cli, append([]string{"-C", r.dir, "--state", r.state, "--as", "all"}, args...)...)
}

func (r *run) firstSync(stock bleveTimes) {
	log.Print("first sync")
	first := r.run("sync")
	var report struct {
		Counts retrieve.SyncCounts `json:"counts"`
	}
	check(json.Unmarshal(must(exec.Command(r.cli, "-C", r.dir, "--state", r.state, "sync", "--counts", "--json").Output()), &report))
	log.Printf("%d chunks", report.Counts.Chunks)
	r.faster("First `sync`, attested", first.Duration, baseline{"Bleve's default mapping", stock.perChunk * time.Duration(report.Counts.Chunks)}, 4)
	r.memory("Peak memory of that sync", first.peakMiB, 2048)
}

func (r *run) commandLine(peer peerTimes) {
	log.Print("command line")
	firstManifest := func(int) time.Duration {
		fresh := filepath.Join(r.scratch, "fresh")
		defer os.RemoveAll(fresh)
		return r.run("manifest", "--state", fresh).Duration
	}
	r.faster("First `manifest`, no cache", sample(5, firstManifest).median(), peer.first, 10)
	asCheckout := func(operation string, runs int, op func(int) time.Duration) {
		link := filepath.Join(r.dir, ".git")
		check(os.WriteFile(link, []byte("gitdir: "+r.gitDir()), 0o666))
		defer os.Remove(link)
		r.plain(operation, sample(runs, op).median())
	}
	asCheckout("First `manifest` in a clean Git checkout, which binds the commit", 3, firstManifest)

	// The two take turns, so that the machine's moods fall on both.
	var gitStatus samples
	unchanged := sample(15, func(int) time.Duration {
		gitStatus = append(gitStatus, r.git("status", "--porcelain").Duration)
		return r.run("sync").Duration
	}).median()
	r.faster("CLI `sync`, nothing changed", unchanged, peer.again, 10)
	r.within("The same", unchanged, baseline{"`git status`", gitStatus.median()}, 2)
	onePage := func(int) time.Duration {
		r.edit()
		return r.run("sync").Duration
	}
	r.faster("CLI `sync`, one page changed, attested", sample(15, onePage).median(), peer.again, 8)
	asCheckout("CLI `sync`, one page changed, in a Git checkout", 9, onePage)
	asCheckout("CLI `sync`, one page changed and committed", 5, func(int) time.Duration {
		r.edit()
		r.commit()
		return r.run("sync").Duration
	})
	r.principals()

	query := r.Queries(1)[0]
	for _, args := range [][]string{{"search", query}, {"status"}, {"feed", "--since", "1"}, {"diagnose"}, {"manifest"}, {"sync", "--full"}} {
		r.plain("CLI `"+args[0]+"`"+map[bool]string{true: ", full read-back"}[args[0] == "sync"],
			sample(5, func(int) time.Duration { return r.run(args...).Duration }).median())
	}

	handbook := []string{"-C", "fixtures/handbook", "--state", filepath.Join(r.scratch, "handbook"), "--as", "alice", "search", "parental leave"}
	command(r.cli, append(handbook, "--sync")...)
	var bare samples
	search := sample(50, func(int) time.Duration {
		bare = append(bare, command(r.cli, "--version").Duration)
		return command(r.cli, handbook...).Duration
	})
	r.within("CLI `search` on the handbook", search.median(), baseline{"its own `--version`", bare.median()}, 4)
}

// relabel comes last, since it leaves other grants and another index.
func (r *run) relabel() {
	file := filepath.Join(r.dir, "grants.yaml")
	const rule = `  - {to: ["user:few"], paths: ["**/*.md"]}`
	check(os.WriteFile(file, append(must(os.ReadFile(file)), rule...), 0o666))
	r.plain("CLI `sync` after a grant whose new pattern covers every page", r.run("sync").Duration)
}

func (r *run) principals() {
	if r.Grants != 0 {
		return // those grants name their principals, so the two files would differ in more
	}
	var files [2]string
	for i, principals := range []int{10, 10_000} {
		only := r.Corpus
		only.Pages, only.Principals = 0, principals
		files[i] = filepath.Join(must(os.MkdirTemp(r.scratch, "grants")), "grants.yaml")
		check(only.Write(filepath.Dir(files[i])))
	}
	time.Sleep(2 * time.Second)
	under := func(grants string) time.Duration {
		r.run("sync", "--grants", grants) // the one that changes the evidence
		return r.run("sync", "--grants", grants).Duration
	}
	var many samples
	few := sample(15, func(int) time.Duration {
		many = append(many, under(files[1]))
		return under(files[0])
	})
	r.within("CLI `sync` with 10,000 principals", many.median(), baseline{"with 10", few.median()}, 1.2)
	r.run("sync")
}
