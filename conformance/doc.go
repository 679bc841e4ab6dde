// Package conformance tells a vendor whether their retriever adapter or Host
// keeps SPEC.md, and exactly why not. docs/vendors.md is the guide.
//
// In Go, one test is enough:
//
//	func TestConformance(t *testing.T) {
//		conformance.Test(t, conformance.Adapter(myindex.Open))
//	}
//
// In any other language, "cambium-retrieve conformance -- COMMAND" runs the same
// cases on a child process.
//
// Expected values come from a naive oracle that shares no logic with the SDK.
// The suite is itself tested against implementations with one fault each.
package conformance
