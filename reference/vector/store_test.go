package vector_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// The other tests mean little on a back end that is safer than the real one.
func TestBackEndFailsOpenAsQdrantDoes(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter", "violin")
	for name, c := range map[string]struct {
		filter *qdrant.Filter
		want   int
	}{
		"no filter":          {nil, 3},
		"an empty should":    {&qdrant.Filter{Should: []*qdrant.Condition{}}, 3},
		"an empty condition": {where(&qdrant.Condition{}), 3},
		"any of no labels":   {where(qdrant.NewMatchKeywords("labels")), 0},
		"a label":            {where(qdrant.NewMatchKeywords("labels", "staff")), 2},
	} {
		if got := len(r.stored(c.filter)); got != c.want {
			t.Errorf("%s selects %d points, want %d", name, got, c.want)
		}
	}
}

// record returns a function that lists the requests made so far.
func (r *rig) record() func() []proto.Message {
	var mu sync.Mutex
	var requests []proto.Message
	r.proxy.Inject(func(_ context.Context, request proto.Message, forward backends.Forward) (proto.Message, error) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, request)
		return forward()
	})
	return func() []proto.Message {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(requests)
	}
}

func TestOrderOfWrites(t *testing.T) {
	r := newRig(t, vector.Config{PageSize: 2})
	requests := r.record()
	r.put(stamp("a", 1), "otter")
	must(t, r.Apply(t.Context(), adapter.Batch{Stamp: stamp("a", 2), Delete: []digest.Digest{id("otter")}, Put: chunks(numbered(3)...)}))

	var got []string
	for _, request := range requests() {
		switch q := request.(type) {
		case *qdrant.CreateFieldIndexCollection:
			got = append(got, "index "+q.GetFieldName())
		case *qdrant.DeletePoints:
			got = append(got, "delete")
		case *qdrant.ChangeAliases:
			got = append(got, "alias")
		case *qdrant.UpsertPoints:
			if watermark, ok := q.GetPoints()[0].GetPayload()["watermark"]; ok {
				got = append(got, fmt.Sprint("stamp ", watermark.GetIntegerValue()))
			} else {
				got = append(got, fmt.Sprint("put ", len(q.GetPoints())))
			}
		}
		if sent := prototext.Format(request); strings.Contains(sent, "otter") || strings.Contains(sent, "walnut") {
			t.Errorf("a page's text was sent to Qdrant: %.200s", sent)
		}
	}
	want := []string{"index labels", "index object_id", "put 1", "stamp 1", "alias", "delete", "put 2", "put 1", "stamp 2"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClusterSettings(t *testing.T) {
	for _, c := range []struct {
		cluster vector.Cluster
		writes  uint32
	}{{vector.Cluster{}, 255}, {vector.Cluster{Shards: 2, Replicas: 3, WriteConsistency: 2, ReadConsistency: "majority"}, 2}} {
		r := newRig(t, vector.Config{Cluster: c.cluster, Exact: true})
		requests := r.record()
		r.put(stamp("a", 1), numbered(20)...)
		r.holds(stamp("a", 1), numbered(20)...)
		if hits := r.search("walnut 7", 1).Hits; len(hits) != 1 || hits[0].ID != id("walnut 7") {
			t.Errorf("found %v", hits)
		}
		for _, request := range requests() {
			sound := true
			switch q := request.(type) {
			case *qdrant.CreateCollection:
				sound = q.GetShardNumber() == c.cluster.Shards && q.GetReplicationFactor() == c.cluster.Replicas && q.GetWriteConsistencyFactor() == c.writes
			case interface {
				GetWait() bool
				GetOrdering() *qdrant.WriteOrdering
			}:
				sound = q.GetWait() && q.GetOrdering().GetType() == qdrant.WriteOrderingType_Strong
			case interface {
				GetReadConsistency() *qdrant.ReadConsistency
			}:
				sound = (q.GetReadConsistency().GetType() == qdrant.ReadConsistencyType_Majority) == (c.cluster.ReadConsistency != "")
			}
			if q, ok := request.(*qdrant.QueryBatchPoints); !sound || ok && !q.GetQueryPoints()[1].GetParams().GetExact() {
				t.Errorf("with %+v: %.300v", c.cluster, request)
			}
		}
	}
}

func TestSearchIsOneCallAndOneEmbedding(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), numbered(20)...)
	requests := r.record()
	r.embedder.queries = nil
	few, more := r.search("walnut 7", 3), r.search("walnut 7", 9)
	if len(more.Hits) != 9 || !slices.Equal(few.Hits, more.Hits[:3]) || few.Stamp != stamp("a", 1) {
		t.Errorf("got %v, then %v", few, more)
	}
	if calls := len(requests()); calls != 2 || len(r.embedder.queries) != 1 {
		t.Errorf("two searches made %d calls and embedded %q", calls, r.embedder.queries)
	}
}

// A remembered query is quicker, and works while the embedder is down, so it
// would show what someone else had asked.
func TestAQueryIsNotRememberedForOtherLabels(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	r.embedder.queries = nil
	for _, labels := range [][]string{{"staff", "hr"}, {"staff"}} {
		_, err := r.Search(t.Context(), adapter.Query{Text: "redundancies", Labels: labels, Limit: 1})
		must(t, err)
	}
	if len(r.embedder.queries) != 2 {
		t.Errorf("two callers embedded %q", r.embedder.queries)
	}
}

func TestStrays(t *testing.T) {
	for name, spoil := range map[string]func(*qdrant.PointStruct){
		"a numeric ID":       func(p *qdrant.PointStruct) { p.Id = qdrant.NewIDNum(7) },
		"a copy of a chunk":  func(p *qdrant.PointStruct) { p.Id = qdrant.NewID("ffffffff-ffff-ffff-ffff-ffffffffffff") },
		"no payload":         func(p *qdrant.PointStruct) { p.Payload = nil },
		"no vector":          func(p *qdrant.PointStruct) { p.Vectors = qdrant.NewVectorsMap(nil) },
		"labels not a list":  func(p *qdrant.PointStruct) { p.Payload["labels"] = qdrant.NewValueString("staff") },
		"a label not a text": func(p *qdrant.PointStruct) { p.Payload["labels"] = qdrant.NewValueFromList(qdrant.NewValueInt(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vector.Config{PageSize: 2})
			r.put(stamp("a", 1), append(numbered(4), "otter")...)
			otter := r.stored(where(qdrant.NewMatchKeywords("object_id", id("page otter").String())))[0]
			point := &qdrant.PointStruct{Id: otter.GetId(), Payload: otter.GetPayload(), Vectors: vectorsOf("otter")}
			spoil(point)
			r.remove(otter.GetId())
			r.plant(point)
			r.holds(stamp("a", 1), append(numbered(4), "")...)
		})
	}
}

func TestLostMark(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	r.remove(qdrant.NewIDNum(0))
	r.holds(adapter.Stamp{}, "otter")
	r.put(stamp("a", 1), "violin")
	r.holds(stamp("a", 1), "violin")
}

func TestWriteDuringReadBack(t *testing.T) {
	for name, write := range map[string]func(*rig){
		"a sync":  func(r *rig) { r.put(stamp("a", 2)) },
		"a stray": func(r *rig) { r.plant(&qdrant.PointStruct{Id: qdrant.NewIDNum(7), Vectors: vectorsOf("x")}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vector.Config{})
			r.put(stamp("a", 1), "otter")
			_, err := r.Inventory(t.Context(), adapter.Selection{All: true}, func(adapter.Entry) error {
				write(r)
				return nil
			})
			wantError(t, err, "written during its read-back")
		})
	}
}

func TestStatusCheckSurvivesARebuild(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	direct := r.config
	direct.URL = r.server.URL
	writer := open(t, direct, r.home)
	r.proxy.Inject(func(ctx context.Context, request proto.Message, forward backends.Forward) (proto.Message, error) {
		if _, ok := request.(*qdrant.CountPoints); ok {
			if err := writer.Apply(ctx, adapter.Batch{Stamp: stamp("b", 1), Put: chunks("otter")}); err != nil {
				return nil, err
			}
		}
		return forward()
	})
	summary, err := r.Inventory(t.Context(), adapter.Selection{}, nil)
	if err != nil || summary != (adapter.Summary{Stamp: stamp("a", 1), Total: 1}) {
		t.Error(summary, err)
	}
	r.holds(stamp("b", 1), "otter")
}

func TestRebuildLeavesNoGap(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	direct := r.config
	direct.URL = r.server.URL
	reader := open(t, direct, r.home)

	// The reader looks after every call that the rebuild makes.
	seen := make(chan string, 100)
	r.proxy.Inject(func(ctx context.Context, _ proto.Message, forward backends.Forward) (proto.Message, error) {
		defer func() {
			result, err := reader.Search(ctx, adapter.Query{Text: "otter", Labels: []string{"staff"}, Limit: 9})
			seen <- fmt.Sprint(result.Index == id("b"), len(result.Hits), err)
		}()
		return forward()
	})
	must(t, r.Apply(t.Context(), adapter.Batch{Stamp: stamp("b", 1), Put: chunks("otter"), More: true}))
	r.reopen() // a rebuild's progress is on the server
	r.put(stamp("b", 1), "violin")
	close(seen)

	var views []string
	for view := range seen {
		views = append(views, view)
	}
	if got := slices.Compact(views); !slices.Equal(got, []string{"false 1 <nil>", "true 2 <nil>"}) {
		t.Errorf("the reader saw %q, want the old build and then the whole new one", got)
	}
	if builds := r.builds(); len(builds) != 1 {
		t.Errorf("the server keeps %q", builds)
	}
}

func TestOthersCollectionsAreLeftAlone(t *testing.T) {
	create := func(r *rig, name string) {
		_, err := r.collections.Create(r.t.Context(), &qdrant.CreateCollection{
			CollectionName: name,
			VectorsConfig:  qdrant.NewVectorsConfigMap(map[string]*qdrant.VectorParams{"v": {Size: 2, Distance: qdrant.Distance_Dot}}),
		})
		must(r.t, err)
	}
	first := adapter.Batch{Stamp: stamp("a", 1), Put: chunks("otter")}

	t.Run("a similar name", func(t *testing.T) {
		r := newRig(t, vector.Config{})
		theirs := []string{r.home.Name + "-2_" + strings.Repeat("a", 32), r.home.Name + "_backup"}
		for _, name := range theirs {
			create(r, name)
		}
		must(t, errors.Join(r.Apply(t.Context(), first), r.Drop(t.Context())))
		if got := r.builds(); !slices.Equal(got, theirs) {
			t.Errorf("the server keeps %q, want %q", got, theirs)
		}
	})
	for name, suffix := range map[string]string{"the same name": "", "the same alias": "_theirs"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vector.Config{})
			create(r, r.home.Name+suffix)
			if suffix != "" {
				_, err := r.collections.UpdateAliases(t.Context(), &qdrant.ChangeAliases{
					Actions: []*qdrant.AliasOperations{qdrant.NewAliasCreate(r.home.Name, r.home.Name+suffix)},
				})
				must(t, err)
			}
			_ = r.Drop(t.Context())
			wantError(t, r.Apply(t.Context(), first), "Qdrant settings: the server already has")
			if got := r.builds(); !slices.Equal(got, []string{r.home.Name + suffix}) {
				t.Errorf("the server keeps %q", got)
			}
		})
	}
}

func TestReplyOverFourMiB(t *testing.T) {
	r := newRig(t, vector.Config{})
	batch := adapter.Batch{Stamp: stamp("a", 1), Put: chunks(numbered(50)...)}
	for i := range batch.Put {
		batch.Put[i].Labels = []string{strings.Repeat("x", 100_000)}
	}
	must(t, r.Apply(t.Context(), batch))
	r.holds(batch.Stamp, numbered(50)...)
}
