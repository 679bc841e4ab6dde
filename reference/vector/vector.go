// Package vector is the reference adapter for search by meaning, on Qdrant.
//
// Qdrant holds one point for each chunk, with its vector, IDs and labels, and
// never its text. Readers go through an alias, so a rebuild fills a new
// collection and shows all at once. docs/vector.md is the manual.
package vector

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed" // for the conformance record
	"errors"
	"path/filepath"
	"regexp"
	"time"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// The defaults of a [Config].
const (
	DefaultPageSize = 256
	DefaultTimeout  = 30 * time.Second
)

// A Config says which Qdrant holds the index. Only URL and Embedder are required.
type Config struct {
	// URL is the server's gRPC address, such as http://localhost:6334. With
	// https the connection uses TLS.
	URL      string
	Embedder embedding.Embedder

	// APIKey is sent only over TLS or to this machine.
	APIKey string
	// TLS replaces the default settings of an https connection, for a private
	// authority or a client certificate.
	TLS *tls.Config
	// Alias names the index on the server. The default is [adapter.Home.Name].
	Alias string

	// Exact compares a query with every chunk that it may see. Qdrant otherwise
	// walks a graph of a large index, which is faster and can miss a chunk.
	Exact bool
	// PageSize is the most points in one write or one page of a read-back.
	PageSize int
	// Timeout bounds each call to Qdrant, with its retries.
	Timeout time.Duration

	Cluster
}

// Cluster holds the settings of a distributed Qdrant. All but ReadConsistency
// take effect at the next rebuild.
type Cluster struct {
	Shards   uint32 // by default, the server chooses
	Replicas uint32 // copies of each shard; by default, the server chooses
	// WriteConsistency is how many replicas must take a write. By default all
	// must, so that a read-back from one speaks for the others.
	WriteConsistency uint32
	// ReadConsistency is "majority", "quorum" or "all", for searches and
	// read-backs alike. By default one replica answers.
	ReadConsistency string
}

var (
	component = manifest.Component{Name: "cambium-qdrant", Version: "1"}

	// An alias has no underscore, so it is never the prefix of another's builds.
	aliasPattern = regexp.MustCompile(`^[A-Za-z0-9-]{1,128}$`)

	readLevels = map[string]*qdrant.ReadConsistency{
		"":         nil,
		"majority": qdrant.NewReadConsistencyType(qdrant.ReadConsistencyType_Majority),
		"quorum":   qdrant.NewReadConsistencyType(qdrant.ReadConsistencyType_Quorum),
		"all":      qdrant.NewReadConsistencyType(qdrant.ReadConsistencyType_All),
	}
)

//go:embed conformance.json
var record []byte

type index struct {
	config      Config
	conn        *grpc.ClientConn
	points      qdrant.PointsClient
	collections qdrant.CollectionsClient
	readLevel   *qdrant.ReadConsistency
	model       *model
}

// Opener returns the opener of the index that config describes. Opening checks
// config, and contacts no server.
func Opener(config Config) adapter.Opener {
	return func(_ context.Context, home adapter.Home) (adapter.Adapter, error) {
		config := config
		config.Alias = cmp.Or(config.Alias, home.Name)
		config.PageSize = cmp.Or(config.PageSize, DefaultPageSize)
		config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
		if err := config.check(); err != nil {
			return nil, inSettings(err)
		}
		if home.Dir == "" {
			return nil, errors.New("the vector index needs a folder for its cache")
		}
		conn, err := connect(config)
		if err != nil {
			return nil, inSettings(err)
		}
		return &index{
			config:      config,
			conn:        conn,
			points:      qdrant.NewPointsClient(conn),
			collections: qdrant.NewCollectionsClient(conn),
			readLevel:   readLevels[config.ReadConsistency],
			model:       newModel(config.Embedder, filepath.Join(home.Dir, "vectors")),
		}, nil
	}
}

// inSettings gives an input error its source. One with none passes for a fault in
// a request, and is shown to a remote caller.
func inSettings(err error) error {
	if input, ok := errors.AsType[*problem.Input](err); ok {
		input.File = "Qdrant settings"
	}
	return err
}

func (c *Config) check() error {
	switch _, known := readLevels[c.ReadConsistency]; {
	case c.Embedder == nil:
		return &problem.Input{Problem: "a vector index needs an embedder"}
	case !aliasPattern.MatchString(c.Alias):
		return &problem.Input{Problem: "the Qdrant alias is not valid", Remedy: "use at most 128 letters, digits and hyphens"}
	case !known:
		return &problem.Input{Problem: "the read consistency is unknown", Remedy: "use majority, quorum or all"}
	case c.Replicas > 0 && c.WriteConsistency > c.Replicas:
		return &problem.Input{Problem: "the write consistency is more than the number of replicas", Remedy: "leave it out to write to all"}
	case c.PageSize < 0 || c.Timeout < 0:
		return &problem.Input{Problem: "Qdrant's page size and timeout cannot be negative"}
	}
	return nil
}

// Describe asks the embedder afresh, so that each sync notices a swapped model.
func (x *index) Describe(ctx context.Context) (adapter.Description, error) {
	space, err := x.model.probe(ctx)
	if err != nil {
		return adapter.Description{}, err
	}
	return adapter.Description{
		Component: component,
		Modes:     []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded},
		Layers:    map[string]string{adapter.Embedder: space.identity, "similarity": "cosine, of headings and text"},
	}, nil
}

// Conformance implements [attest.Certified].
func (*index) Conformance() attest.Conformance {
	c, _ := attest.DecodeConformance(record) // the zero record covers nothing
	return c
}

func (x *index) Close() error { return x.conn.Close() }
