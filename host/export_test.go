package host

// The stdio protocol, for the test that publishes its schema.
type (
	LabelRequest   = labelRequest
	LabelResult    = labelResult
	ResolveRequest = resolveRequest
	ResolveResult  = resolveResult
)

var ProtocolName = protocol.Name
