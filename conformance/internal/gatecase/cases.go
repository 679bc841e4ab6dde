package gatecase

import (
	"slices"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Cases returns the cases, simplest first.
func Cases() []trial.Case {
	return slices.Concat(content(), currency(), permissions(), sharing(), modes())
}

// define returns a case that runs in the first mode that the adapter declares.
func define(id, title string, rules []trial.Rule, steps ...step) trial.Case {
	c := trial.New("gate-"+id, title, rules, newBench, steps...)
	c.Control = &trial.Subject{Open: openControl}
	return c.In(trial.EveryMode...)
}

var (
	// follows is for a change that is first seen as one, and then synced.
	follows  = trial.Rules(trial.Converges, trial.NotCurrent, trial.Cites, trial.Publishes)
	recovers = trial.Rules(trial.Converges, trial.NotCurrent)
	repairs  = trial.Rules(trial.Converges, trial.Cites)
	hides    = trial.Rules(trial.HidesWholly)
)

func content() []trial.Case {
	return []trial.Case{
		define("first-sync", "An index is unverified until it is synced, and no call writes to the workspace", follows,
			leavesWorkspace(ask, sync, ask, verify(alice), restart, ask)),
		define("no-receipts", "Nothing that a caller is given could pass for evidence at Cambium's gates", []trial.Rule{trial.NoReceipt},
			sync, lookForReceipts),
		define("new-page", "A new page makes the snapshot stale while the citations stay current", follows,
			sync, ask, write("docs/new.md", "walnut"), ask, sync, search(alice, "walnut", 50)),
		define("edit", "An edit that keeps the size and the time is never missed", follows,
			sync, ask, write(zoo, "zebra", "falcon"), ask, verify(alice), sync, ask),
		define("shrink", "A page cut from five passages to two, then none, keeps no tail", follows,
			write(zoo, oracle.Nouns[:5]...), sync, ask, write(zoo, oracle.Nouns[:2]...), ask, sync, ask, write(zoo), sync, ask),
		define("rename", "Pages that are renamed, swapped and deleted leave no ghost", follows,
			sync, ask, swap(zoo, "docs/park.md"), ask, sync, swap(band, "docs/park.md"), sync, ask, remove(band), ask, sync, ask, verify(alice)),
		define("eligibility", "A page that is retired, or loses a fact, is invalidated", follows,
			sync, ask, status(zoo, "retired"), ask, sync, ask, verify(alice), status(zoo, "approved"), status(band, ""), sync, ask),
		define("source-retired", "A page leaves when its source does, though its own bytes stand", follows,
			cite(zoo, band), write("docs/new.md", "walnut"), sync, ask, status(band, "retired"), ask, sync, ask),
		define("falls-due", "A page leaves at midnight on its review date", follows,
			due(zoo, "2030-01-02"), sync, ask, passMidnight, ask, sync, ask),
		define("policy", "A change of policy is a reindex event", follows,
			sync, ask, editPolicy, ask, sync, ask),
		define("bytes", "Spans are in bytes as stored, with any line ending, mark or script", follows,
			write(zoo, "🦦 日本語 e\u0301 otter", "falcon"), saveAs(zoo, "\r\n", true), saveAs(band, "\r", false), write("docs/latin1.md", "caf\xe9 walnut"),
			sync, ask, saveAs(zoo, "\n", false), ask, sync, ask),
		define("path-escape", "A link out of the workspace is no page", trial.Rules(trial.Cites, trial.Publishes),
			linkOutside, sync, ask),
		define("unreachable", "A workspace that cannot be read is an error, never a mass removal", trial.Rules(trial.Converges, trial.Publishes),
			sync, ask, syncWhileAway, ask),
	}
}

func currency() []trial.Case {
	return []trial.Case{
		define("bare-ack", "An index that acknowledges and does nothing is never current", recovers,
			deafSync, ask, sync, ask, write(zoo, "zebra"), deafSync, ask, restart, ask, sync, ask),
		define("bare-ack-of-delete", "An index that only acknowledges a deletion is never current", recovers,
			sync, remove(zoo), deafSync, ask, sync, ask),
		define("failed-sync", "A failed sync is not current, and a retry converges", recovers,
			sync, write(zoo, "zebra"), remove(band), failingSync, ask, restart, ask, sync, ask),
		define("lost-chunk", "A chunk that the store lost is restored", repairs,
			sync, loseChunk, ask, fullSync, ask),
		define("stray-chunk", "A stray chunk is never cited, and is removed", repairs,
			sync, plantStray, ask, fullSync, ask),
		define("store-dropped", "A dropped index is not current, and is rebuilt from the manifest", follows,
			sync, ask, dropStore, ask, sync, ask, verify(alice)),
		define("state-lost", "Without its state folder, and in another place, a workspace has the same manifest", follows,
			sync, ask, loseState, ask, sync, ask),
		define("embedder-swapped", "Another embedder needs a rebuild before the index is current", recovers,
			sync, swapModel, ask, sync, ask),
		define("read-back-expires", "Midnight makes nobody stale, but an old read-back is not current", recovers,
			sync, passMidnight, ask, passYear, ask, sync, ask),
		define("no-record", "Without a conformance record, an index is never current", recovers,
			sync, ask, withoutRecord, sync, ask),
		define("evidence-expires", "Expired permission evidence is unsupported", recovers,
			expireAtMidnight, sync, ask, passMidnight, ask),
		define("host-fails", "A Host that fails, or answers in part, is unsupported", recovers,
			sync, ask, hostDown, ask, hostUp, hostShort, ask, hostUp, ask),
	}
}

func permissions() []trial.Case {
	var decoys []string
	for _, noun := range oracle.Nouns[:30] {
		decoys = append(decoys, "otter otter "+noun)
	}
	return trial.In([]trial.Case{
		define("revoke", "A revocation holds from the next search, with no sync", follows,
			sync, ask, deny("user:alice", zoo), ask, verify(alice), sync, ask, withdraw("user:alice", zoo), ask, sync, ask),
		define("leave-group", "Leaving a group holds from the next search, with no sync", follows,
			member(alice, "staff", "hr"), sync, ask, member(alice, "staff"), ask, member(alice), ask, sync, ask),
		define("revoke-refills", "Revoked chunks that rank higher cost no passage", follows,
			write("docs/decoys.md", decoys...), write(band, "otter river bank", "otter stone bridge"), sync,
			deny("user:alice", "docs/decoys.md"), search(alice, "otter", 3)),
		define("tombstone", "A revoked page is only revoked, even if it was also edited or deleted", follows,
			write("docs/new.md", "walnut"), sync, ask, deny("user:alice", zoo), deny("user:alice", band), write(zoo, "zebra"), remove(band), ask),
		define("stranger", "An unknown principal is unsupported", recovers,
			sync, askAs("eve"), askAs(""), ask),
		define("hidden-pages", "Hidden pages change nothing, before a sync or after", hides,
			sync, unseen(write("hr/new.md", "otter otter", "violin"), write(pay, "otter")), unseen(sync), unseen(remove(pay), sync)),
		define("others-grants", "Other people's grants change nothing, before a sync or after", hides,
			sync, unseen(grant("user:mallory", zoo, "read"), deny("user:bob", band), member("bob", "hr")), unseen(sync)),
		define("random-1", "A random history of edits, grants, restarts and syncs", follows, history(1, alice)...),
	}, manifest.Filtered, manifest.Scoped)
}

func sharing() []trial.Case {
	return trial.In([]trial.Case{
		define("principals", "Principals share an index and not its content", repairs,
			sync, askAs("bob"), ask, askAs("mallory"), search(alice, "saffron", 5), search("bob", "saffron", 5), verify(alice), verify("mallory")),
		define("mislabelled", "A hidden chunk with the wrong labels is never cited, and is mended", repairs,
			sync, exposeChunk, search(alice, "saffron", 5), fullSync, ask, askAs("bob")),
		define("hidden-source", "A readable page does not name its hidden source", trial.Rules(trial.Cites, trial.Publishes),
			cite(zoo, pay, band), sync, ask, askAs("bob"), member("bob", "staff"), askAs("bob")),
		define("diagnostics", "Exclusions are named or counted only as far as a principal's grants reach", hides,
			status(zoo, "draft"), status(pay, "retired"), diagnose(alice),
			grant("user:bob", "docs", "objects"), grant("user:bob", "hr", "objects"), diagnose("bob"),
			grant("user:alice", "hr", "aggregates"), grant("user:mallory", "hr", "aggregates"), diagnose(alice),
			write("hr/old.md", "walnut"), status("hr/old.md", "retired"), diagnose(alice), diagnose("mallory"),
			deny("user:bob", "hr"), diagnose("bob")),
		define("random-2", "A random history, with several principals", follows, history(2, alice, "bob")...),
		define("random-3", "A random history, with several principals", follows, history(3, alice, "bob", "mallory")...),
	}, manifest.Filtered)
}

func modes() []trial.Case {
	return []trial.Case{
		define("scoped", "A scoped index holds one principal's manifest, and answers nobody else", follows,
			sync, ask, askAs("bob"), member(alice, "hr"), ask, sync, ask).In(manifest.Scoped),
		define("scoped-random", "A random history of a scoped index", follows, history(4, alice)...).In(manifest.Scoped),
		define("pre-bounded", "A pre-bounded index holds its boundary, and is the same for every caller", follows,
			sync, ask, askAs("eve"), bound(zoo), ask, sync, ask).In(manifest.PreBounded),
	}
}
