package vector

import (
	"github.com/google/uuid"
	"github.com/qdrant/go-client/qdrant"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// The name of a point's vector, and the keys of its payload.
const (
	vectorName = "passage"

	chunkKey  = "chunk_id"
	objectKey = "object_id"
	labelsKey = "labels"

	indexKey     = "index_id"
	watermarkKey = "watermark"
	embedderKey  = "embedder"
)

// A point is what a search, a scroll or a lookup returns.
type point interface {
	GetId() *qdrant.PointId
	GetPayload() map[string]*qdrant.Value
}

// pointID is the first half of a chunk's ID, since Qdrant's IDs hold no more.
func pointID(chunk digest.Digest) *qdrant.PointId {
	return qdrant.NewID(uuid.UUID(chunk[:16]).String())
}

func chunkPoint(entry adapter.Entry, vector []float32) *qdrant.PointStruct {
	labels := make([]*qdrant.Value, len(entry.Labels))
	for i, label := range entry.Labels {
		labels[i] = qdrant.NewValueString(label)
	}
	return &qdrant.PointStruct{
		Id:      pointID(entry.ID),
		Vectors: qdrant.NewVectorsMap(map[string]*qdrant.Vector{vectorName: qdrant.NewVectorDense(vector)}),
		Payload: map[string]*qdrant.Value{
			chunkKey:  qdrant.NewValueString(entry.ID.String()),
			objectKey: qdrant.NewValueString(entry.Object.String()),
			labelsKey: qdrant.NewValueFromList(labels...),
		},
	}
}

// chunkID returns the chunk that p stands for. It is zero for a point that
// deleting that chunk would leave behind.
func chunkID(p point) digest.Digest {
	id, err := digest.Parse(p.GetPayload()[chunkKey].GetStringValue())
	if err != nil || p.GetId().GetUuid() != pointID(id).GetUuid() {
		return digest.Digest{}
	}
	return id
}

// entryOf reads a point back. One that [chunkPoint] cannot have made is a stray.
func entryOf(p point) adapter.Entry {
	object, err := digest.Parse(p.GetPayload()[objectKey].GetStringValue())
	labels := p.GetPayload()[labelsKey].GetListValue()
	if err != nil || labels == nil {
		return adapter.Entry{}
	}
	entry := adapter.Entry{ID: chunkID(p), Object: object}
	for _, label := range labels.GetValues() {
		if _, ok := label.GetKind().(*qdrant.Value_StringValue); !ok {
			return adapter.Entry{}
		}
		entry.Labels = append(entry.Labels, label.GetStringValue())
	}
	return entry
}

// A mark is a collection's stamp, and the embedder that filled it. It is kept as
// a point, which unlike metadata is ordered with the other writes and can be
// read in the same call as a search. That point has no vector, so it is never a hit.
type mark struct {
	adapter.Stamp
	embedder string
	present  bool // as read: whether any point has the mark's ID
}

// markID is a number, and so never a chunk's.
var markID = qdrant.NewIDNum(0)

func (m mark) point() *qdrant.PointStruct {
	return &qdrant.PointStruct{
		Id:      markID,
		Vectors: qdrant.NewVectorsMap(nil),
		Payload: map[string]*qdrant.Value{
			indexKey:     qdrant.NewValueString(m.Index.String()),
			watermarkKey: qdrant.NewValueInt(int64(m.Watermark)),
			embedderKey:  qdrant.NewValueString(m.embedder),
		},
	}
}

// markOf reads the answer to a request for [markID]. Without a sound mark, the stamp is zero.
func markOf[P point](points []P) mark {
	if len(points) != 1 {
		return mark{}
	}
	payload := points[0].GetPayload()
	id, err := digest.Parse(payload[indexKey].GetStringValue())
	if err != nil {
		return mark{present: true}
	}
	return mark{
		Stamp:    adapter.Stamp{Index: id, Watermark: int(payload[watermarkKey].GetIntegerValue())},
		embedder: payload[embedderKey].GetStringValue(),
		present:  true,
	}
}

// stampIn returns the stamp, unless the vectors are of another space: those
// are no index at all.
func (m mark) stampIn(s *space) adapter.Stamp {
	if m.embedder != s.identity {
		return adapter.Stamp{}
	}
	return m.Stamp
}
