package rawcase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Cases returns the cases, simplest first.
func Cases() []trial.Case {
	return slices.Concat(applying(), ordering(), storing(), listing(), filtering(), ranking(), isolating(), random())
}

func define(id, title string, rule trial.Rule, steps ...step) trial.Case {
	return trial.New(id, title, trial.Rules(rule), newBench, steps...)
}

// start is the first batch of most cases: one page that red sees, and one that blue does.
var start = apply(put("zoo/otter", red), put("zoo/falcon", red), put("band/violin", blue))

func applying() []trial.Case {
	five, big, bigger := series("zoo/otter #", 5), series("p#/walnut #", 101), series("p#/walnut #", 1001)
	return []trial.Case{
		define("describe", "The description is whole, and the same with or without a store", trial.Describes,
			describe, start, describe, reopen, describe, drop, describe),
		define("put", "A chunk is listed and found as soon as apply returns", trial.Applies,
			start, search("otter", red), apply(put("zoo/zebra", red)), search("zebra", red)),
		define("delete-only", "A batch with nothing but a deletion deletes, and spares the siblings", trial.Applies,
			start, apply(del("zoo/otter")), search("otter", red), search("falcon", red)),
		define("delete-absent", "Deleting an absent chunk, or none, only moves the stamp", trial.Applies,
			start, apply(del("zoo/zebra")), apply()),
		define("delete-then-put", "Deletions come before puts, and a deleted chunk can return", trial.Applies,
			start, apply(del("zoo/otter"), put("zoo/otter", blue)), apply(del("zoo/otter")), apply(put("zoo/otter", red))),
		define("shrink-page", "A page cut from five chunks to two, then none, keeps no tail", trial.Applies,
			apply(putAll(five, red), put("band/violin", red)), apply(del(five[2:]...), putAll(five[:2], red)), apply(del(five[:2]...))),
		define("edit-page", "Replacing one chunk of a page leaves its other chunks", trial.Applies,
			start, apply(del("zoo/otter"), put("zoo/zebra", red)), search("otter", red), search("falcon", red)),
		define("rename-page", "A page that is renamed, swapped and deleted leaves no ghost", trial.Applies,
			start, apply(del("zoo/otter"), put("park/otter", red)),
			apply(del("park/otter", "band/violin"), put("band/otter", blue), put("park/violin", red)), apply(del("park/violin"))),
		define("same-text", "Chunks with the same text keep their own labels and lives", trial.Applies,
			apply(put("zoo/otter", red), put("park/otter", blue), put("zoo/Rivers/otter", red)), apply(del("zoo/otter"))),
		define("relabel", "A put replaces a chunk's labels", trial.Applies,
			start, apply(put("zoo/otter", blue)), apply(put("zoo/otter", red, blue)), apply(put("zoo/otter"))),
		define("delete-101", "101 chunks can be deleted at once", trial.Applies,
			apply(putAll(big, red), put("zoo/otter", red)), apply(del(big...))),
		define("delete-1001", "1,001 chunks can be put, listed, relabelled and deleted at once", trial.Applies,
			apply(putAll(bigger, red), put("zoo/otter", red)), apply(putAll(bigger, blue)), apply(del(bigger...))),
		define("odd-text", "Text in any script, with any characters, is stored and found", trial.Applies,
			apply(putAll([]string{
				"a/🦦 日本語 e\u0301 العربية otter", "b/otter\r\n\t\"quoted\" \\ 'single' \u2028 \x00 \x1b", "c/'); DROP TABLE chunks; -- otter",
				"d/Título/見出し/otter", "e/" + strings.Repeat("x", 1400) + " otter", "f/" + strings.Repeat("river ", 240) + "otter", "g/*** ---",
			}, red)), search("otter", red)),
		define("several-batches", "Each batch of a long sync shows as soon as it is applied", trial.Applies,
			start, apply(del("zoo/otter"), more), apply(put("zoo/zebra", red), more), apply(put("band/trumpet", blue))),
	}
}

func ordering() []trial.Case {
	return []trial.Case{
		define("apply-twice", "A repeated batch adds no copies", trial.Idempotent,
			start, repeat, apply(del("zoo/otter"), put("zoo/zebra", red)), repeat),
		define("same-watermark", "Another batch at the same watermark is applied", trial.Applies,
			start, apply(advance(0), del("zoo/otter"), put("zoo/zebra", red))),
		define("late-batch", "A late batch cannot bring a deleted chunk back", trial.InOrder,
			start, apply(del("zoo/otter")), replay, apply(put("zoo/zebra", red))),
		define("late-after-restart", "A late batch cannot undo a revocation after a restart", trial.InOrder,
			start, apply(put("zoo/otter", blue)), reopen, replay),
		define("watermark-gaps", "Watermarks compare as numbers, may skip, and may pass 32 bits", trial.InOrder,
			start, apply(advance(8)), apply(), replay, apply(advance(1<<31-1)), apply(advance(1<<31-1)), apply(), replay),
		define("cancelled-apply", "An apply that is cut short is not stamped, and a retry converges", trial.Stamps,
			start, applyCancelled(del("zoo/otter"), put("zoo/zebra", red))),
		trial.New("embedder-fails", "A batch that cannot be embedded in full is not stamped", trial.Rules(trial.Stamps, trial.NamesEmbedder), newBench,
			start, applyUnembeddable(del("zoo/otter"), put("zoo/zebra", red), put("zoo/pigeon", red))),
		define("rebuild", "A new index keeps nothing of the old, and restarts the watermark", trial.Rebuilds,
			start, apply(advance(5)), apply(rebuild, put("zoo/otter", blue)), apply(put("zoo/zebra", red))),
		define("rebuild-empty", "A rebuild with no chunks empties the store", trial.Rebuilds,
			start, apply(rebuild)),
		define("rebuild-in-batches", "During a rebuild, reads show one build or the other, under its own stamp", trial.Rebuilds,
			start, apply(rebuild, put("zoo/zebra", red), more), apply(put("band/trumpet", blue), more), apply(put("zoo/otter", red))),
		define("rebuild-abandoned", "A rebuild that was cut short leaves nothing in the next", trial.Rebuilds,
			start, apply(rebuild, put("zoo/zebra", red), more), apply(rebuild, put("band/trumpet", blue))),
	}
}

func storing() []trial.Case {
	return []trial.Case{
		define("no-store", "A store that was never written is empty, and can be dropped", trial.Drops,
			audit, list("zoo"), drop),
		define("drop", "A dropped store is empty, stays so, and takes a new build", trial.Drops,
			start, drop, reopen, apply(put("zoo/zebra", red))),
		define("restart", "Puts, deletions and the stamp survive a restart", trial.Shared,
			start, apply(del("zoo/otter"), put("band/violin", red)), reopen),
		define("second-writer", "An open adapter sees what another has written", trial.Shared,
			start, elsewhere(apply(del("zoo/otter"), put("zoo/falcon", blue))), replay, apply(put("zoo/zebra", red))),
		define("second-rebuilder", "An open adapter sees another's rebuild and drop", trial.Shared,
			start, elsewhere(apply(rebuild, put("zoo/zebra", red))), elsewhere(drop)),
		define("two-homes", "Writing and dropping in one home leaves another alone", trial.HomesApart,
			start, nextDoor(apply(put("zoo/otter", blue), put("zoo/zebra", red)), apply(del("zoo/falcon")), drop)),
		define("lost-folder", "Inventory and search agree after the local folder is lost", trial.Lists,
			start, loseFolder, apply(rebuild, put("zoo/zebra", red))),
		define("damaged-files", "A damaged store says so, and can be dropped and rebuilt", trial.OwnsUp,
			start, damage, start),
	}
}

func listing() []trial.Case {
	return []trial.Case{
		define("inventory-selected", "A selection lists its pages' chunks, and counts them all", trial.Counts,
			start, list("zoo"), list("band", "nowhere"), apply(del("zoo/otter")), list("zoo", "band")),
		define("inventory-none", "An empty selection lists nothing", trial.Lists,
			start, list(), list("zoo")),
		define("inventory-unlabelled", "A chunk that nobody can see is still listed", trial.Lists,
			apply(put("zoo/otter"), put("zoo/falcon", red)), list("zoo")),
		define("inventory-pages", "A long inventory has no gap or overlap", trial.Lists,
			apply(putAll(series("zoo/otter #", 1100), red), put("band/violin", blue)), list("zoo"), list(append(series("p#", 1500), "band")...)),
	}
}

func filtering() []trial.Case {
	long := strings.Repeat("x", 2000)
	return []trial.Case{
		define("filter", "A search finds its own labels' chunks and no others", trial.Filters,
			start, search("violin", red), search("violin", blue), search("otter violin", red), search("otter", "green")),
		define("no-labels", "No labels, or blank ones, match nothing", trial.Filters,
			start, search("otter"), search(""), search("otter", ""), search("otter", " "), search("otter", red)),
		define("unlabelled-chunk", "A chunk with no labels is not public", trial.Filters,
			apply(put("zoo/otter"), put("park/otter", red)), search("otter", red), search("otter"), search("otter", "")),
		define("any-label", "One shared label is enough, and two give one hit", trial.HitsHeld,
			apply(put("zoo/otter", red, blue), put("park/otter", "green")), search("otter", red, blue), search("otter", "grey", blue, blue, "green")),
		define("label-case", "Labels that differ in case, accents or spaces are different", trial.Filters,
			apart("hr", "HR", " hr", "hr ", "caf\u00e9", "cafe\u0301", "cafe")...),
		define("label-parts", "A label does not match its prefix or its parts", trial.Filters,
			apart("hr", "hr-leads", "hr.leads", "hr leads", "hr,leads", "leads", "group:hr", "hr|leads", "hr\nleads")...),
		define("label-syntax", "Labels are never patterns, numbers or syntax", trial.Filters,
			apart("*", "%", "_", ".*", "a", `a" OR "1"="1`, "a' OR '1'='1", `\`, "1", "01", "1.0", "true", "null", "$ne")...),
		define("label-long", "Long labels are compared to the end", trial.Filters,
			apart(long+"a", long+"b", long[:255])...),
		define("many-labels", "A query may carry 2,000 labels, and a chunk 200", trial.Fills,
			apply(put("zoo/otter", "g2000"), put("park/otter", series("h#", 200)...), put("band/otter", red)),
			search("otter", series("g#", 2000)...), search("otter", "h200")),
		define("labels-in-text", "Words in a query or a chunk are not labels", trial.Filters,
			apply(put("zoo/otter red labels:red", blue), put("park/otter", red)), search("otter", red), search("otter blue labels:blue", red)),
		define("hidden-paraphrase", "Neither a hidden chunk's exact words nor words near them reach it", trial.Filters,
			apply(put("hr/salary wages zx81q", blue), put("zoo/otter", red)),
			search("zx81q", red), search("pay earnings", red), search("salary wages zx81q handbook", red), search("zx81q", blue)),
		define("hidden-heading", "A hidden chunk's headings do not reach it", trial.Filters,
			apply(put("hr/Salary/saffron", blue), put("zoo/otter", red)), search("Salary", red), search("Salary otter", red), search("saffron", blue)),
		define("same-query", "The same query with other labels gets its own answer", trial.Filters,
			apply(put("zoo/otter", red), put("park/otter", blue)), search("otter", red), search("otter", blue), search("otter", red)),
		define("revoke", "The same query loses a chunk as soon as it is relabelled or deleted", trial.Filters,
			start, search("otter", red), apply(put("zoo/otter", blue)), search("otter", red), search("otter", blue), apply(del("zoo/otter")), search("otter", blue)),
		define("concurrent-searches", "Searches at the same time keep their own labels", trial.Filters,
			start, crowd()),
		define("search-during-apply", "Searches go on, and stay filtered, while a batch is applied", trial.Filters,
			start, crowd(putAll(series("p#/walnut #", 60), "green"))),
	}
}

func ranking() []trial.Case {
	var subjects []string
	for i := 0; i < len(oracle.Nouns); i += 2 {
		subjects = append(subjects, fmt.Sprintf("p%d/%s %s", i, oracle.Nouns[i], oracle.Nouns[i+1]))
	}
	copies := series("p#/otter", 70)
	return []trial.Case{
		define("hidden-decoys", "500 closer hidden chunks cost no visible hit", trial.Fills,
			apply(putAll(series("d#/otter otter otter", 500), blue), putAll(series("zoo/otter river bank #", 5), red)), top(5, "otter", red)),
		define("deleted-decoys", "Deleted chunks cost no hit", trial.Fills,
			apply(putAll(copies, red), putAll(series("zoo/otter river bank #", 5), red)), apply(del(copies...)), top(5, "otter", red)),
		define("limit", "The limit is kept and filled, with visible chunks only", trial.Orders,
			apply(putAll(series("zoo/otter #", 12), red), put("park/otter", blue)), top(1, "otter", red), top(11, "otter", red), top(12, "otter", red), top(13, "otter", red)),
		define("limit-large", "A limit of 1,000 is not capped", trial.Fills,
			apply(putAll(series("p#/otter #", 300), red)), top(1000, "otter", red)),
		define("order", "Hits come best first", trial.Orders,
			apply(putAll([]string{"a/otter river bank stone", "b/otter otter otter", "c/otter river", "d/violin", "e/glacier", "f/saffron", "g/turbine"}, red)),
			search("otter", red), search("otter river", red)),
		define("ties", "Ties break by chunk ID, across the limit too", trial.Orders,
			apply(putAll(copies[35:], red)), apply(putAll(copies[:35], red)), top(100, "otter", red), top(3, "otter", red)),
		define("finds-itself", "Each chunk of a batch is indexed under its own text", trial.FindsItself,
			apply(putAll(subjects, red)), findEach),
		define("finds-itself-relabelled", "A relabelled chunk is still indexed under its own text", trial.FindsItself,
			apply(putAll(subjects[:12], blue)), apply(putAll(subjects[6:], red)), findEach),
		define("query-syntax", "Quotes, signs and operators in a query are only text", trial.PlainText,
			start, asWords(`"otter`, "-otter", "otter)", "(otter", "otter:", "+otter -otter", "otter'", `otter\`, "otter^", "otter AND", "NOT otter", "NEAR(otter", "' OR 1=1 --", "*:*", "{{otter}}")),
		define("query-odd", "Empty, wordless, foreign and long queries are answered", trial.PlainText,
			start, asWords("", " \t\n", "?!", "the", "🦦", "日本語", "otter\x00", strings.Repeat("otter ", 300), strings.Join(series("w#", 300), " "))),
	}
}

func isolating() []trial.Case {
	visible := putAll([]string{"a/otter river", "b/violin river", "c/otter otter glacier stone", "d/saffron", "e/turbine harbour"}, red)
	hidden := series("h#/otter otter #", 30)
	ask, askFew := search("otter violin", red), top(2, "otter river", red)
	return trial.In([]trial.Case{
		define("hidden-terms", "Hidden chunks do not make a word less rare", trial.Isolates,
			apply(visible), ask, askFew, apply(putAll(hidden, blue)), ask, askFew),
		define("hidden-headings", "Hidden headings do not make a word less rare", trial.Isolates,
			apply(visible, put("f/otter/canoe", red), put("g/violin/otter", red)), ask, apply(putAll(series("h#/otter/magnet", 10), blue)), ask),
		define("hidden-lengths", "Hidden chunks do not move the count or the average length", trial.Isolates,
			apply(visible), ask, apply(putAll(series("h#/"+strings.Repeat("magnet ", 100), 10), blue)), ask),
		define("hidden-best", "A better hidden hit does not rescale the scores or shift the ranks", trial.Isolates,
			apply(visible), ask, apply(put("h/otter violin", blue)), ask),
		define("hidden-spellings", "Hidden words do not steer the expansion of a query", trial.Isolates,
			apply(visible), search("ott river", red), search("oter river", red),
			apply(put("h/ott oter ottoman otters", blue)), search("ott river", red), search("oter river", red)),
		define("hidden-deleted", "Deleted chunks leave no trace in the scores", trial.Isolates,
			apply(visible), ask, apply(putAll(hidden, red)), apply(del(hidden...)), ask, reopen, ask),
		define("hidden-revoked", "A chunk that is no longer visible leaves no trace in the scores", trial.Isolates,
			apply(visible), ask, apply(putAll(hidden, red)), ask, apply(putAll(hidden, blue)), ask),
		define("others-labels", "Labels filter, and never score", trial.Isolates,
			apply(visible), ask, apply(put("a/otter river", red, blue, "green")), ask, search("otter violin", red, blue, "grey")),
		define("like-fresh", "An index updated step by step answers like a fresh private one", trial.Isolates,
			apply(putAll(hidden, blue), put("c/otter otter glacier stone", blue)), apply(put("x/violin", red)), apply(visible), apply(del("x/violin")),
			ask, askFew, apply(rebuild, visible), ask, askFew),
	}, manifest.Filtered)
}

func random() (cases []trial.Case) {
	for seed := range uint64(3) {
		cases = append(cases,
			define(fmt.Sprint("random-", seed+1), "A random history of writes, restarts and reads", trial.Applies, history(seed)...),
			define(fmt.Sprint("random-hidden-", seed+1), "A random history, in which equal views get equal answers", trial.Isolates, history(seed+100)...).In(manifest.Filtered))
	}
	return cases
}
