// Package retrieve is governed retrieval for RAG: it works out from a corpus's
// own policy what each principal may retrieve, keeps an index in step, proves
// that by reading the index back, and returns signed citations to exact bytes.
//
// [Open] a workspace, [Retriever.Sync] it, and search it [Retriever.As] someone:
//
//	r, err := retrieve.Open(ctx, "handbook", retrieve.Options{Index: lexical.Open})
//	...
//	_, err = r.Sync(ctx)
//	...
//	results, err := r.As("alice").Search(ctx, "parental leave", 5)
//	...
//	prompt := results.Context()
//
// Every call looks at the workspace and the permissions as they are when it
// begins. The index only suggests chunks: each passage is read from its file
// and checked again, so a revoked, withdrawn or edited passage is never
// returned, synced or not.
//
// Results carry two statuses. A citation's status says that its bytes, facts and
// permission hold. The snapshot status says whether the index was read back as
// holding exactly this principal's view; if it was not, there may be better
// passages that the search could not find.
//
// Nothing here writes to the workspace. SPEC.md is the normative description.
package retrieve
