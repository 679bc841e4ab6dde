package cli

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/pemkey"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// keyReport is what key says with --json.
type keyReport struct {
	Keys []publicKey `json:"keys"`
}

type publicKey struct {
	ID  digest.Digest `json:"key_id"`
	PEM string        `json:"pem"`
}

func (a *app) keyCommand() *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print the public keys that verify citations, as PEM",
		Long: `Print the public keys that verify citations, as "verify --key" reads them: the
state folder's own, and then every other that has signed from that folder. With
--signing-key, print that key's public half alone.`,
		Example: `  cambium-retrieve key > operator.pem
  cambium-retrieve key --rotate > operator.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys, err := a.ownKeys(cmd.Context(), rotate)
			if err != nil {
				return err
			}
			var report keyReport
			var pem []byte
			for _, key := range keys {
				block := pemkey.Public(key)
				report.Keys, pem = append(report.Keys, publicKey{envelope.KeyID(key), string(block)}), append(pem, block...)
			}
			if a.json {
				return a.writeJSON(report)
			}
			_, err = a.Stdout.Write(pem)
			return err
		},
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false, "first replace the state folder's key; old citations still verify")
	return cmd
}

// ownKeys sets up the state folder if need be, so that its key can be handed out
// before anything is signed.
func (a *app) ownKeys(ctx context.Context, rotate bool) ([]ed25519.PublicKey, error) {
	switch key, err := a.externalKey(); {
	case err != nil:
		return nil, err
	case key != nil && rotate:
		return nil, &retrieve.InputError{Problem: "--rotate replaces only the state folder's key", Remedy: "to rotate a --signing-key, start to sign with another"}
	case key != nil:
		return []ed25519.PublicKey{key.Public().(ed25519.PublicKey)}, nil
	}
	folder, err := a.stateFolder(ctx)
	if errors.Is(err, errNoState) {
		if _, _, err = a.open(ctx); err == nil {
			folder, err = a.stateFolder(ctx)
		}
	}
	if err == nil && rotate {
		err = folder.Rotate()
	}
	if err != nil {
		return nil, err
	}
	return folder.PublicKeys()
}

var errNoState = &retrieve.InputError{Problem: "there is no state folder", Remedy: "name the operator's with --state"}

// stateFolder opens the state folder, and never sets one up.
func (a *app) stateFolder(ctx context.Context) (*state.Folder, error) {
	h, err := a.openHost()
	if err != nil {
		return nil, err
	}
	folder, err := state.Find(ctx, a.state, a.dir, corpus.NewObserver(tree.Dir(a.dir), nil).Name, h)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoState
	}
	return folder, err
}

// externalKey returns the key that --signing-key names, or nil.
func (a *app) externalKey() (crypto.Signer, error) {
	if a.signingKey == "" {
		return nil, nil
	}
	return parseFile(a.signingKey, pemkey.ParsePrivate, `make one with "openssl genpkey -algorithm ed25519"`)
}

// keyFiles are the files of public keys that a verifier chose.
type keyFiles []string

func (k *keyFiles) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(k), "key", nil, "trust the public keys in this PEM `file`, and not the state folder's; may be repeated")
}

// trusted returns the keys in the files or, with none, the state folder's.
func (a *app) trusted(ctx context.Context, files keyFiles) (keys []ed25519.PublicKey, err error) {
	for _, name := range files {
		more, err := parseFile(name, envelope.ParseKeys, `give what "cambium-retrieve key" printed for the operator`)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	if len(files) > 0 {
		return keys, nil
	}
	folder, err := a.stateFolder(ctx)
	if input, ok := errors.AsType[*retrieve.InputError](err); ok && input.Line == 0 { // one with a line is a fault to mend
		return nil, &retrieve.InputError{Problem: "there is no key to trust: " + input.Problem, Remedy: "give the operator's public key with --key"}
	} else if err != nil {
		return nil, err
	}
	return folder.PublicKeys()
}
