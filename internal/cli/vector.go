package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/reference/hybrid"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// Keys come only from the environment, since any user can read a command line.
// OPENAI_API_KEY is not among them: it would go to whichever server was named.
const (
	qdrantKeyVariable   = "QDRANT_API_KEY"
	embedderKeyVariable = "CAMBIUM_EMBEDDER_API_KEY"
)

// hybridPrefix goes before a Qdrant URL to ask for the lexical index too.
const hybridPrefix = "lexical+"

// vectorFlags configure a Qdrant index and its embedder.
type vectorFlags struct {
	flags    *pflag.FlagSet
	embedder embedding.Config
	qdrant   vector.Config
	name     string
	// standIn serves if no embedder is named. Only the conformance command has one.
	standIn embedding.Embedder
}

// register adds the flags, and the help topic that alone lists them.
func (v *vectorFlags) register(root *cobra.Command) {
	f, e, q := pflag.NewFlagSet("vector", pflag.ContinueOnError), &v.embedder, &v.qdrant
	f.StringVar(&e.URL, "embedder", "", "the base `URL` of an OpenAI-compatible API, which is sent the pages' text")
	f.StringVar(&e.Model, "embedder-model", "", "the model's `name`")
	f.StringVar(&e.DocumentPrefix, "embedder-document-prefix", "", "`text` to put before each passage")
	f.StringVar(&e.QueryPrefix, "embedder-query-prefix", "", "`text` to put before each query")
	f.IntVar(&e.Dimensions, "embedder-dimensions", 0, "ask for vectors of this length")
	f.IntVar(&e.MaxBytes, "embedder-max-bytes", embedding.DefaultMaxBytes, "the longest input; longer texts are embedded in parts")
	f.IntVar(&e.BatchSize, "embedder-batch-size", embedding.DefaultBatchSize, "inputs in a request")
	f.IntVar(&e.Concurrency, "embedder-concurrency", embedding.DefaultConcurrency, "requests at once")
	f.DurationVar(&e.Timeout, "embedder-timeout", embedding.DefaultTimeout, "for a request and its retries")
	f.StringVar(&v.name, "qdrant-name", "", "a `name` that keeps this index apart from others of the same corpus")
	f.BoolVar(&q.Exact, "qdrant-exact", false, "compare each query with every visible chunk")
	f.IntVar(&q.PageSize, "qdrant-page-size", vector.DefaultPageSize, "points in a write, or in a page of a read-back")
	f.DurationVar(&q.Timeout, "qdrant-timeout", vector.DefaultTimeout, "for a call and its retries")
	f.Uint32Var(&q.Shards, "qdrant-shards", 0, "shards of a new build (default: the server's choice)")
	f.Uint32Var(&q.Replicas, "qdrant-replicas", 0, "copies of each shard of a new build (default: the server's choice)")
	f.Uint32Var(&q.WriteConsistency, "qdrant-write-consistency", 0, "replicas that must take a write to a new build (default: all)")
	f.StringVar(&q.ReadConsistency, "qdrant-read-consistency", "", "the `level` majority, quorum or all (default: one replica answers)")
	f.SortFlags = false

	root.AddCommand(&cobra.Command{
		Use:   "vector",
		Short: "Search by meaning, with Qdrant and an embedding model",
		Long: `Give --index the gRPC URL of a Qdrant to search by meaning, or put "` + hybridPrefix + `"
before it to search by words too. Then name an embedder.

  export CAMBIUM_INDEX=lexical+http://localhost:6334
  export CAMBIUM_EMBEDDER=http://localhost:11434/v1 CAMBIUM_EMBEDDER_MODEL=all-minilm
  cambium-retrieve search --sync annual vacation allowance

Like --index, each flag below has a variable, which the flag overrides. Keys have
no flag: set ` + qdrantKeyVariable + ` and ` + embedderKeyVariable + `.

` + flagTable(f),
	})
	f.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	root.PersistentFlags().AddFlagSet(f)
	v.flags = f
}

// isVector reports whether --index names a Qdrant, alone or in a hybrid.
func isVector(index string) bool {
	scheme, _, isURL := strings.Cut(index, "://")
	return isURL && !strings.ContainsAny(scheme, " \t/")
}

// opener returns the adapter for such an --index, and the name of its index.
// That leaves the URL out, so that moving a server embeds nothing again.
func (v *vectorFlags) opener(index string) (adapter.Opener, string, error) {
	var err error
	v.flags.VisitAll(func(flag *pflag.Flag) { err = errors.Join(err, fromEnvironment(flag)) })
	if err != nil {
		return nil, "", err
	}
	v.embedder.APIKey, v.qdrant.APIKey = os.Getenv(embedderKeyVariable), os.Getenv(qdrantKeyVariable)
	if v.qdrant.Embedder, err = v.newEmbedder(); err != nil {
		return nil, "", err
	}
	var withWords bool
	if v.qdrant.URL, withWords = strings.CutPrefix(index, hybridPrefix); withWords {
		return hybrid.Of(lexical.Open, vector.Opener(v.qdrant)), "hybrid:" + v.name, nil
	}
	return vector.Opener(v.qdrant), "qdrant:" + v.name, nil
}

func (v *vectorFlags) newEmbedder() (embedding.Embedder, error) {
	switch {
	case v.embedder.URL != "" && v.embedder.Model != "":
		return embedding.NewClient(v.embedder)
	case v.embedder.URL == "" && v.standIn != nil:
		return v.standIn, nil
	}
	return nil, &retrieve.InputError{
		Problem: "a Qdrant index needs --embedder and --embedder-model",
		Remedy:  `see "cambium-retrieve help vector"`,
	}
}

// checkUnused refuses these flags beside any other index, where they would
// seem to ask for a search by meaning and get none.
func (v *vectorFlags) checkUnused() (err error) {
	v.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && err == nil {
			err = &retrieve.InputError{Problem: "--" + flag.Name + " is only for a Qdrant index", Remedy: "give its URL with --index"}
		}
	})
	return err
}

// fromEnvironment sets a flag that was not given from its variable, if that is
// set: --embedder-model has CAMBIUM_EMBEDDER_MODEL.
func fromEnvironment(flag *pflag.Flag) error {
	variable := "CAMBIUM_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	value := strings.TrimRight(os.Getenv(variable), "\r\n") // a prefix may end in a space
	if flag.Changed || value == "" || flag.Value.Set(value) == nil {
		return nil
	}
	return &retrieve.InputError{Problem: fmt.Sprintf("%s is %q, which is no %s", variable, value, flag.Value.Type())}
}
