package trial

// A Rule is one MUST of SPEC.md.
type Rule struct {
	ID      string
	Summary string
}

// The rules for adapters.
var (
	Describes     = Rule{"ADP-1", "describe gives a name, a version and known modes, whatever the store holds"}
	NamesEmbedder = Rule{"ADP-2", "an adapter that embeds text names its embedder among its layers"}
	HomesApart    = Rule{"ADP-3", "the stores of different homes never affect each other"}
	Applies       = Rule{"ADP-4", "when apply returns, its deletions and then its puts show in every read, and nothing else has changed"}
	Idempotent    = Rule{"ADP-5", "applying the last batch again succeeds and changes nothing"}
	InOrder       = Rule{"ADP-6", "a batch with an earlier watermark is refused as out of order, and changes nothing"}
	Rebuilds      = Rule{"ADP-7", "a batch that names another index starts from an empty store"}
	Stamps        = Rule{"ADP-8", "every read reports the stamp of the last batch that was applied in full"}
	Shared        = Rule{"ADP-9", "a store outlives its adapter, and every adapter open on it sees every write"}
	Lists         = Rule{"ADP-10", "inventory lists each selected chunk once, as the searched store holds it"}
	Counts        = Rule{"ADP-11", "inventory counts the whole store exactly, whatever was selected"}
	HitsHeld      = Rule{"ADP-12", "search returns only chunks that the store holds, each once"}
	Filters       = Rule{"ADP-13", "search returns only chunks that share a label with the query, byte for byte"}
	Fills         = Rule{"ADP-14", "search stops short of the limit only when no visible chunk with the query's words is left"}
	Orders        = Rule{"ADP-15", "hits are within the limit, by falling finite score and then by chunk ID"}
	PlainText     = Rule{"ADP-16", "any text is accepted, and none is read as query syntax"}
	FindsItself   = Rule{"ADP-17", "a chunk's own text finds it ahead of chunks on other subjects"}
	Isolates      = Rule{"ADP-18", "in filtered mode, hits and scores depend only on the query and the chunks that it may see"}
	Drops         = Rule{"ADP-19", "drop leaves an empty, usable store with the zero stamp"}
	OwnsUp        = Rule{"ADP-20", "a damaged store is reported as damaged, and can still be dropped"}
)

// The rules for an adapter and the gate together.
var (
	Converges   = Rule{"ADP-21", "after a sync the index is current, and what a principal may retrieve is found"}
	NotCurrent  = Rule{"ADP-22", "an index is never current without a live read-back that matches the caller's present view"}
	Cites       = Rule{"ADP-23", "every passage is the present bytes of a page that the caller may retrieve now"}
	Publishes   = Rule{"ADP-24", "manifests and feeds follow from the workspace and the evidence alone"}
	HidesWholly = Rule{"ADP-25", "what a principal may not see changes nothing that they are given"}
	NoReceipt   = Rule{"ENC-5", "nothing that is issued has the shape by which Cambium's gates know a receipt"}
)

// The rules for Hosts.
var (
	Identifies    = Rule{"HST-1", "evidence names the Host, its version, the tenant and both revisions"}
	NoMore        = Rule{"HST-2", "a page's labels give a principal no right that the permission system withholds"}
	NoLess        = Rule{"HST-3", "a page's labels give a principal every right that the permission system grants"}
	Whole         = Rule{"HST-4", "there is one answer for each path or label asked about, in order, and no label is empty"}
	Strangers     = Rule{"HST-5", "a principal is reported as unknown exactly when the Host has no evidence about them"}
	Vouched       = Rule{"HST-6", "the groups in a request count only for an external principal"}
	ForeignLabels = Rule{"HST-7", "a label that the Host never issued carries no rights"}
	Revises       = Rule{"HST-8", "the revision changes whenever any answer does"}
	Relabels      = Rule{"HST-9", "a path keeps its labels for as long as the label revision stands"}
	Remembers     = Rule{"HST-10", "earlier evidence and its labels are answered as of then or as of now, after a restart too"}
	FailsClosed   = Rule{"HST-11", "a Host that cannot read all of its evidence fails"}
	Expires       = Rule{"HST-12", "evidence expires no later than the permission system says"}
	Bounds        = Rule{"HST-13", "evidence names a boundary exactly when the corpus is pre-bounded"}
)

// The rules for child processes.
var (
	Replies   = Rule{"STD-1", "each request gets one reply line with its id, and stdout carries nothing else"}
	Greets    = Rule{"STD-2", "open succeeds for the child's own protocol, and for no other"}
	Declines  = Rule{"STD-3", "an unknown method gets an error, and the child goes on serving"}
	Tolerates = Rule{"STD-4", "unknown members of a request are ignored, on a line of any length up to the limit"}
	Exits     = Rule{"STD-5", "the child exits with status 0 when its input ends"}
)
