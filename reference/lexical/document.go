package lexical

import (
	"encoding/binary"
	"runtime"
	"slices"

	index "github.com/blevesearch/bleve_index_api"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// The fields of a chunk in Bleve. Its text is indexed and never stored.
const (
	idField     = "_id"
	objectField = "object"
	lengthField = "length"
	labelField  = "label"
	textField   = "text"

	labelPrefix = "=" // a label may be empty, and a term may not
)

// minShard is safely too many chunks to be merged with others.
const minShard = 7000

// A shard is the share of a batch that becomes one segment. Bleve builds a
// segment on one core, so a large batch is divided.
type shard struct {
	put      []*adapter.Chunk
	analyser *analyser
}

func (l *lexical) shards(batch adapter.Batch) []shard {
	last := make(map[digest.Digest]int, len(batch.Put)) // the last word on an ID stands
	for i := range batch.Put {
		last[batch.Put[i].ID] = i
	}
	var puts []*adapter.Chunk
	for i := range batch.Put {
		if last[batch.Put[i].ID] == i {
			puts = append(puts, &batch.Put[i])
		}
	}
	var shards []shard
	cores := max(1, min(runtime.GOMAXPROCS(0), len(puts)/minShard))
	for share := range slices.Chunk(puts, 1+len(puts)/cores) {
		if len(shards) == len(l.analysers) {
			l.analysers = append(l.analysers, newAnalyser())
		}
		shards = append(shards, shard{share, l.analysers[len(shards)]})
	}
	if !batch.More {
		l.analysers = nil
	}
	return shards
}

func (s shard) documents() []index.Document {
	documents := make([]index.Document, len(s.put))
	for i, chunk := range s.put {
		documents[i] = newDocument(chunk, s.analyser)
	}
	return documents
}

func newDocument(chunk *adapter.Chunk, a *analyser) *document {
	terms := a.count(chunk.Text)
	text, length := make(index.TokenFrequencies, len(terms)), 0
	for _, t := range terms {
		text[t.text] = frequency(t.count)
		length += t.count
	}
	labels := make(index.TokenFrequencies, len(chunk.Labels))
	for _, label := range chunk.Labels {
		labels[labelPrefix+label] = frequency(1)
	}
	key := func(name string, value []byte) field {
		return field{name, index.IndexField | index.StoreField, value, index.TokenFrequencies{string(value): frequency(1)}}
	}
	return &document{
		key(idField, chunk.ID[:]),
		key(objectField, chunk.Object[:]),
		{name: lengthField, options: index.StoreField, value: binary.LittleEndian.AppendUint32(nil, uint32(length))},
		{name: labelField, options: index.IndexField, terms: labels},
		{name: textField, options: index.IndexField, terms: text},
	}
}

// Bleve reads only the count of a term's entry, so the usual ones are shared.
var smallFrequencies = func() (table [64]index.TokenFreq) {
	for n := range table {
		table[n].SetFrequency(n)
	}
	return table
}()

func frequency(n int) *index.TokenFreq {
	if n < len(smallFrequencies) {
		return &smallFrequencies[n]
	}
	f := new(index.TokenFreq)
	f.SetFrequency(n)
	return f
}

// A document is an [index.Document] whose first field is its ID.
type document [5]field

func (d *document) VisitFields(visit index.FieldVisitor) {
	for i := range d {
		visit(&d[i])
	}
}

func (d *document) ID() string                               { return string(d[0].value) }
func (*document) AddIDField()                                {}
func (*document) Indexed() bool                              { return true }
func (*document) HasComposite() bool                         { return false }
func (*document) VisitComposite(index.CompositeFieldVisitor) {}
func (*document) Size() int                                  { return 0 }
func (*document) NumPlainTextBytes() uint64                  { return 0 }
func (*document) StoredFieldsBytes() uint64                  { return 0 }

// A field is an [index.Field] that is already analysed.
type field struct {
	name    string
	options index.FieldIndexingOptions
	value   []byte
	terms   index.TokenFrequencies
}

func (f *field) Name() string                                     { return f.name }
func (f *field) Options() index.FieldIndexingOptions              { return f.options }
func (f *field) Value() []byte                                    { return f.value }
func (f *field) AnalyzedTokenFrequencies() index.TokenFrequencies { return f.terms }
func (*field) AnalyzedLength() int                                { return 1 } // Bleve's norm, which ranking ignores
func (*field) Analyze()                                           {}
func (*field) ArrayPositions() []uint64                           { return nil }
func (*field) EncodedFieldType() byte                             { return 't' }
func (*field) NumPlainTextBytes() uint64                          { return 0 }
