package vector

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// Each build of the index is a collection, named for the alias and the build's
// ID. No collection with another name is ever written or deleted.
var buildPattern = regexp.MustCompile(`^(.*)_[0-9a-f]{32}$`)

func (x *index) buildName(id digest.Digest) string {
	return x.config.Alias + "_" + hex.EncodeToString(id[:16])
}

func (x *index) owns(collection string) bool {
	match := buildPattern.FindStringSubmatch(collection)
	return match != nil && match[1] == x.config.Alias
}

func (x *index) errNameTaken() error {
	return inSettings(&problem.Input{
		Problem: fmt.Sprintf("the server already has a collection or alias %q that is not this index", x.config.Alias),
		Remedy:  "choose another alias",
	})
}

// liveBuild returns the collection that readers see, or "" if there is none.
func (x *index) liveBuild(ctx context.Context) (string, error) {
	reply, err := x.collections.ListAliases(ctx, &qdrant.ListAliasesRequest{})
	for _, alias := range reply.GetAliases() {
		if alias.GetAliasName() != x.config.Alias {
			continue
		}
		if !x.owns(alias.GetCollectionName()) {
			return "", x.errNameTaken()
		}
		return alias.GetCollectionName(), nil
	}
	return "", err
}

// readMark returns the mark of a collection, which need not exist.
func (x *index) readMark(ctx context.Context, collection string) (mark, error) {
	reply, err := x.points.Get(ctx, &qdrant.GetPoints{
		CollectionName:  collection,
		Ids:             []*qdrant.PointId{markID},
		WithPayload:     qdrant.NewWithPayload(true),
		ReadConsistency: x.readLevel,
	})
	return markOf(reply.GetResult()), except(err, codes.NotFound)
}

// create makes an empty build. The keyword indexes come first, since Qdrant
// adds the links that serve a filter only as it builds its graph.
func (x *index) create(ctx context.Context, build string, dimensions int) error {
	_, err := x.collections.Create(ctx, &qdrant.CreateCollection{
		CollectionName: build,
		VectorsConfig: qdrant.NewVectorsConfigMap(map[string]*qdrant.VectorParams{
			vectorName: {Size: uint64(dimensions), Distance: qdrant.Distance_Cosine},
		}),
		OnDiskPayload:     new(false),
		ShardNumber:       unlessZero(x.config.Shards),
		ReplicationFactor: unlessZero(x.config.Replicas),
		// Qdrant caps this at the number of replicas, even if more are added later.
		WriteConsistencyFactor: new(cmp.Or(x.config.WriteConsistency, math.MaxUint8)),
	})
	if err := except(err, codes.AlreadyExists); err != nil { // a retry finds the first attempt's work
		return err
	}
	for _, key := range []string{labelsKey, objectKey} {
		_, err := x.points.CreateFieldIndex(ctx, &qdrant.CreateFieldIndexCollection{
			CollectionName: build, Wait: new(true), Ordering: ordered,
			FieldName: key, FieldType: qdrant.FieldType_FieldTypeKeyword.Enum(),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// publish shows a build to readers. Creating an alias that exists moves it, in
// one step.
func (x *index) publish(ctx context.Context, build string) error {
	_, err := x.collections.UpdateAliases(ctx, &qdrant.ChangeAliases{
		Actions: []*qdrant.AliasOperations{qdrant.NewAliasCreate(x.config.Alias, build)},
	})
	return err
}

// sweep deletes every build but one. An alias goes with its collection.
func (x *index) sweep(ctx context.Context, keep string) error {
	reply, err := x.collections.List(ctx, &qdrant.ListCollectionsRequest{})
	for _, collection := range reply.GetCollections() {
		switch name := collection.GetName(); {
		case name == x.config.Alias:
			return x.errNameTaken()
		case name != keep && x.owns(name):
			if _, err := x.collections.Delete(ctx, &qdrant.DeleteCollection{CollectionName: name}); err != nil {
				return err
			}
		}
	}
	return err
}

// Drop leaves the cache of vectors, so that the rebuild embeds nothing again.
func (x *index) Drop(ctx context.Context) error { return x.sweep(ctx, "") }

// except returns err, unless it has the given code.
func except(err error, code codes.Code) error {
	if status.Code(err) == code {
		return nil
	}
	return err
}

func unlessZero(n uint32) *uint32 {
	if n == 0 {
		return nil
	}
	return &n
}
