// Package policy reads a workspace's retrieval policy, and applies it to pages:
// which are in scope, what their typed facts are, and what their class's Rego
// rule makes of those. docs/policy.md describes the files.
package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/text"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
)

// File is the name of the policy's main file.
const File = "retrieval.yaml"

const (
	schema       = "cambium-retrieval/v1"
	maxFileBytes = 1 << 20
)

// A Policy is a loaded retrieval policy. It is safe for concurrent use.
type Policy struct {
	// ID covers both files, the allowed built-ins and the version of OPA.
	ID         digest.Digest
	Corpus     string
	Files      []string // the tree paths read: retrieval.yaml, then the Rego
	Disclosure Disclosure
	// SourcesDepend and ClaimsDepend say that a page is eligible only while the
	// pages that it refers to are.
	SourcesDepend, ClaimsDepend bool
	// ReadsDate says that some rule can read input.as_of.
	ReadsDate bool

	loaded          [2]loadedFile // as Files
	scope           scope
	facts           map[string]*fact
	classBy         *fact            // nil if all pages have the class "*"
	classes         map[string]class // by name in lower case
	sources, claims *fact            // nil if not declared
	engine          *engine
}

// Disclosure is the most that may be disclosed, whatever the Host grants.
type Disclosure struct {
	Fields      host.Rights
	Diagnostics bool
	Aggregates  []Aggregate
}

// An Aggregate permits counts of excluded pages, in buckets of MinBucket or more.
type Aggregate struct {
	GroupBy   string // "outcome", "reason" or "class"
	MinBucket int
}

type loadedFile struct {
	sum   digest.Digest // after text.Clean
	stamp atomic.Uint64
}

// Load reads dir/retrieval.yaml and its Rego. check vets each "from:" source;
// if it is nil, only frontmatter.* is legal. A mistake is a [*problem.Input].
func Load(ctx context.Context, t tree.Tree, dir string, check func(from string) error) (*Policy, error) {
	p := &Policy{}
	file := path.Join(dir, File)
	data, err := p.read(t, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &problem.Input{File: file, Problem: "there is no retrieval policy", Remedy: `run "cambium-retrieve init" to write one, or name the workspace's root with -C`}
	} else if err != nil {
		return nil, &problem.Input{File: file, Problem: unreadable(err), Remedy: "make it a readable file of at most 1 MiB"}
	}
	if check == nil {
		check = FrontmatterOnly
	}

	doc := yamlfile.Parse(file, data)
	top := doc.Fields("schema", "corpus", "include", "exclude", "policy", "facts", "class_by", "classes", "references", "disclosure")
	top["schema"].Required(schema).OneOf(schema)
	p.Corpus = top["corpus"].Required("acme-handbook").Text()
	p.scope = parseScope(top["include"], top["exclude"])
	p.parseFacts(top["facts"], check)
	p.parseReferences(top["references"], check)
	p.Disclosure = parseDisclosure(top["disclosure"])
	module, source := p.readRego(t, dir, top["policy"])
	if err := doc.Err(); err != nil {
		return nil, err
	}
	if p.engine, err = compile(module, source, p.facts); err != nil {
		return nil, err
	}
	p.parseClasses(ctx, top["class_by"], top["classes"])
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	p.ID = canon.Digest(map[string]any{
		"retrieval": p.loaded[0].sum, "rego": p.loaded[1].sum, "builtins": builtins, "opa": opaVersion,
	})
	return p, nil
}

func (p *Policy) read(t tree.Tree, file string) ([]byte, error) {
	data, stamp, err := t.ReadFile(file, maxFileBytes)
	data = text.Clean(data)
	loaded := &p.loaded[len(p.Files)]
	loaded.sum = digest.Of(data)
	loaded.stamp.Store(uint64(stamp))
	p.Files = append(p.Files, file)
	return data, err
}

func (p *Policy) readRego(t tree.Tree, dir string, n yamlfile.Node) (file string, source []byte) {
	name := n.Required("eligibility.rego").Text()
	if file = path.Join(dir, name); path.IsAbs(name) || !fs.ValidPath(file) || strings.Contains(name, `\`) {
		n.Fail(fmt.Sprintf("%q is not a path inside the workspace", name), "write it from this file's folder, with / between folders")
	}
	if n.Err() != nil {
		return "", nil
	}
	source, err := p.read(t, file)
	if err != nil {
		n.Fail(file+" "+unreadable(err), "name one Rego file, from this file's folder")
	}
	return file, source
}

func unreadable(err error) string {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return "cannot be read: " + err.Error()
}

// Fresh reports whether the policy's files still say what was loaded.
func (p *Policy) Fresh(t tree.Tree) bool {
	for i, file := range p.Files {
		loaded := &p.loaded[i]
		if entry, err := t.Stat(file); err == nil && entry.Stamp.Same(tree.Stamp(loaded.stamp.Load())) {
			continue
		}
		data, stamp, err := t.ReadFile(file, maxFileBytes)
		if err != nil || digest.Of(text.Clean(data)) != loaded.sum {
			return false
		}
		loaded.stamp.Store(uint64(stamp))
	}
	return true
}

// Owner returns the "from:" source of a fact, or "" if there is no such fact.
func (p *Policy) Owner(fact string) string {
	if f := p.facts[fact]; f != nil {
		return f.from
	}
	return ""
}
