package hostcase

import (
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var (
	staffDocs = grant("group:staff", "docs", "read")
	hrPages   = grant("group:hr", "hr", "read")
)

// always defines a case for a Host of any mode. Grants do nothing within a boundary.
func always(id, title string, rule trial.Rule, steps ...step) trial.Case {
	return trial.New(id, title, trial.Rules(rule), newBench, steps...).In(trial.EveryMode...)
}

func define(id, title string, rule trial.Rule, steps ...step) trial.Case {
	return always(id, title, rule, steps...).In(manifest.Filtered, manifest.Scoped)
}

// Cases returns the cases, simplest first.
func Cases() []trial.Case {
	return []trial.Case{
		always("host-identity", "Evidence names the Host and the present tenant", trial.Identifies,
			audit, tenant("globex"), restart, audit),
		define("host-grants", "Users and groups have what they are granted, and no more", trial.NoLess,
			audit, staffDocs, hrPages, grant("user:mallory", "readme.md", "read")),
		define("host-folders", "A grant on a folder stops at that folder", trial.NoMore,
			grant("user:alice", "docs/deep", "read"), grant("user:bob", "docs", "read"), askAbout("docs.md", "docs2/a.md", "old/docs/a.md", "docs/a.md", "docs/deeper.md")),
		define("host-odd-paths", "Paths with spaces, accents and signs are matched as they are", trial.NoMore,
			grant("user:alice", "caf\u00e9 menu/100%_off.md", "read"), askAbout("caf\u00e9 menu/100%_off.md", "caf\u00e9 menu/100 x off.md", "cafe menu/100%_off.md", "日本語/'.md")),
		define("host-fields", "Each field is granted on its own, and grants add up", trial.NoMore,
			staffDocs, grant("user:alice", "docs", "sources"), grant("group:hr", "docs/deep", "read", "claims", "eligibility", "trace")),
		define("host-diagnostics", "Counting exclusions gives no right to read", trial.NoMore,
			grant("user:alice", "hr", "aggregates"), grant("user:bob", "hr", "read", "objects")),
		define("host-deny-user", "A user's deny beats their group's grant", trial.NoMore,
			hrPages, deny("user:bob", "hr/pay.md"), withdraw("user:bob", "hr/pay.md")),
		define("host-deny-group", "A group's deny on a folder beats a later grant to a member", trial.NoMore,
			staffDocs, deny("group:hr", "docs/deep"), grant("user:bob", "docs/deep/notes.md", "read", "sources")),
		define("host-revoke", "A withdrawn grant is gone at the next observation", trial.Revises,
			staffDocs, hrPages, withdraw("group:staff", "docs"), staffDocs),
		define("host-membership", "Joining and leaving a group changes the revision", trial.Revises,
			hrPages, member("alice", "staff", "hr"), member("bob", "staff"), member("alice")),
		define("host-dismissal", "A removed principal is unknown, even while a grant names them", trial.Strangers,
			grant("user:alice", "docs", "read"), dismiss("alice")),
		define("host-strangers", "A stranger is unknown, and a principal with no rights is not", trial.Strangers,
			staffDocs, askAs(trial.Strangers, host.Principal{Name: "eve"}), askAs(trial.Strangers, host.Principal{}),
			askAs(trial.Strangers, host.Principal{Name: "staff"}), askAs(trial.Strangers, host.Principal{Name: "*"}), askAbout()),
		define("host-namesakes", "A user who is named like a group is not in it", trial.NoMore,
			hrPages, member("hr"), askAs(trial.NoMore, host.Principal{Name: "hr"}), member("ali"), grant("user:ali", "docs", "read")),
		define("host-claimed-groups", "Groups that nobody vouched for give nothing", trial.Vouched,
			hrPages, askAs(trial.Vouched, host.Principal{Name: "alice", Groups: []string{"hr"}})),
		define("host-external", "An external principal gets their groups' grants and denies, or is refused", trial.Vouched,
			staffDocs, hrPages, deny("group:guests", "docs/deep"),
			askAs(trial.Vouched, host.Principal{Name: "alice", Groups: []string{"guests"}}),
			askAs(trial.Vouched, host.Principal{Name: "alice", External: true, Groups: []string{"guests"}}),
			askAs(trial.Vouched, host.Principal{Name: "eve", External: true, Groups: []string{"hr", "guests"}}),
			askAs(trial.Vouched, host.Principal{Name: "eve", External: true}),
			deny("group:guests", "hr/pay.md")),
		always("host-foreign-labels", "A label from elsewhere carries no rights", trial.ForeignLabels,
			staffDocs, askForeign),
		always("host-stable-labels", "A path's labels depend neither on its company nor on the process", trial.Relabels,
			staffDocs, hrPages, askSingly, restart, audit),
		always("host-odd-lists", "Empty and repeated questions get matching answers", trial.Whole,
			staffDocs, askAbout(), askAbout("readme.md", "docs/guide.md", "readme.md", "docs/guide.md")),
		define("host-1001-pages", "1,001 pages with grants of their own are answered in full", trial.Whole,
			grantEach(1001)),
		define("host-earlier-evidence", "Earlier labels keep their meaning as grants come and go", trial.Remembers,
			staffDocs, grant("user:mallory", "docs/guide.md", "read"), recall, restart, recall, member("alice"), recall,
			hrPages, withdraw("group:staff", "docs"), recall),
		always("host-partial-listing", "Half of the evidence is a failure, never an answer", trial.FailsClosed,
			staffDocs, deny("user:alice", "docs/deep"), cutShort),
		always("host-outage", "With its evidence gone, a Host fails and then recovers", trial.FailsClosed,
			staffDocs, takeAway),
		always("host-expiry", "The expiry is passed on, even when it is past", trial.Expires,
			expire(2099), expire(2001)),
		always("host-concurrent", "Answers at the same time keep their own principals", trial.NoMore,
			staffDocs, hrPages, crowd),
		define("host-random-1", "A random history of grants, denies and memberships", trial.NoMore, history(1)...),
		define("host-random-2", "A random history of grants, denies and memberships", trial.NoMore, history(2)...),
		always("host-boundary", "A boundary is named with its evidence, and is the same for every caller", trial.Bounds,
			audit, askAs(trial.NoMore, host.Principal{}), askAs(trial.NoMore, host.Principal{Name: "eve", External: true, Groups: []string{"hr"}})).In(manifest.PreBounded),
		always("host-boundary-lapses", "A boundary's evidence expires and fails like any other", trial.Expires,
			expire(2099), cutShort, takeAway).In(manifest.PreBounded),
		always("host-boundary-moves", "A boundary that narrows changes the revisions", trial.Revises,
			bound("public-docs", "docs", "sources"), bound("deep-docs", "docs/deep")).In(manifest.PreBounded),
	}
}
