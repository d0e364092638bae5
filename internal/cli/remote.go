package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/engine"
	"github.com/plugsmith/plugsmith/internal/recipe"
	"github.com/plugsmith/plugsmith/internal/remote"
)

type remoteSettings struct {
	Remote        string   `placeholder:"DIR|oci://REGISTRY/REPO" help:"A shared binary cache, to pull from before building."`
	PublicKey     []string `placeholder:"FILE|KEY" sep:"none" help:"Accept the remote's entries that this key has signed."`
	RemoteTimeout string   `placeholder:"TIME" help:"How long a pull waits for an answer, or for the next 256 KiB. Default: 10s."`

	patience time.Duration
}

func (s *remoteSettings) completeRemote(file *settingsFile) (err error) {
	keys := recipe.Strings(file.PublicKey)
	for i, key := range keys {
		if !remote.IsKey(key) {
			keys[i] = file.path(key)
		}
	}
	s.PublicKey = firstList(s.PublicKey, "PUBLIC_KEY", keys)
	s.Remote = cmp.Or(s.Remote, variable("REMOTE"), file.path(file.Remote.Raw))
	timeout := cmp.Or(s.RemoteTimeout, variable("REMOTE_TIMEOUT"), file.RemoteTimeout.Raw, "10s")
	if s.patience, err = time.ParseDuration(timeout); err != nil || s.patience <= 0 {
		return fmt.Errorf("remote-timeout is %q; write it like 10s or 2m", timeout)
	}
	return nil
}

// remoteIsOutOfReach reports whether --offline rules the remote out.
func (a *app) remoteIsOutOfReach() bool { return *a.Offline && remote.IsRegistry(a.Remote) }

func (a *app) openRemote() (*remote.Remote, error) {
	switch {
	case a.Remote == "":
		return nil, errors.New("there is no remote; pass --remote DIR or --remote oci://REGISTRY/REPOSITORY")
	case a.remoteIsOutOfReach():
		return nil, errors.New("the remote is a registry, which --offline rules out; drop that, or use a folder")
	}
	var trusted []remote.PublicKey
	for _, setting := range a.PublicKey {
		key, err := remote.ReadPublicKey(setting)
		if err != nil {
			return nil, err
		}
		trusted = append(trusted, key)
	}
	return remote.Open(a.Remote, trusted, a.patience)
}

type cachePullCommand struct{ RecipeArg }

func (c *cachePullCommand) Run(a *app) error {
	if _, err := a.openRemote(); err != nil {
		return err
	}
	if len(a.PublicKey) == 0 {
		return remote.ErrNoTrust
	}
	return a.printBuilt(a.realize(c.Recipe, a.engine.Pull))
}

type cachePushCommand struct {
	RecipeArg
	SecretKey string `placeholder:"FILE" help:"The key to sign with. PLUGSMITH_SECRET_KEY can hold its path or its text."`
}

type pushedJSON struct {
	Name   string       `json:"name"`
	Key    cache.Key    `json:"key"`
	Digest cache.Digest `json:"digest"`
}

func (c *cachePushCommand) Run(a *app) error {
	to, err := a.openRemote()
	if err != nil {
		return err
	}
	setting := cmp.Or(c.SecretKey, variable("SECRET_KEY"))
	if setting == "" {
		return errors.New("entries must be signed; pass --secret-key FILE, which plugsmith cache keygen makes")
	}
	secret, err := remote.ReadSecretKey(setting)
	if err != nil {
		return err
	}
	if len(a.PublicKey) == 0 {
		a.engine.Remote = nil // a machine that only pushes needs no warning that it cannot pull
	}
	var pushed []pushedJSON
	graph, err := a.withObjects(c.Recipe, func(graph *engine.Graph) (err error) {
		pushed, err = a.push(graph, to, secret)
		return err
	})
	if err != nil {
		return err
	}
	if a.JSON {
		err = printJSON(map[string]any{"pushed": pushed})
	} else {
		for _, p := range pushed {
			fmt.Println("pushed", p.Name, p.Key.Short())
		}
	}
	if graph.Root().Unpinned() {
		return fmt.Errorf("%s is built from a local source, or on one, and such a package is never pushed; drop --source", c.Recipe)
	}
	return err
}

func (a *app) push(graph *engine.Graph, to *remote.Remote, secret remote.SecretKey) ([]pushedJSON, error) {
	scratch, release, err := a.scratchDir()
	if err != nil {
		return nil, err
	}
	defer release()
	pushed := []pushedJSON{}
	group, ctx := errgroup.WithContext(a.ctx)
	for _, p := range graph.Built() {
		if p.Unpinned() {
			a.report.Say(zerolog.WarnLevel, p.Name, "not pushed")
			continue
		}
		pushed = append(pushed, pushedJSON{p.Name, p.Key, p.Entry.Object.Digest})
		group.Go(func() error {
			if err := to.Push(ctx, *p.Entry, graph.Store, secret, scratch); err != nil {
				return fmt.Errorf("pushing %s to %s: %w", p.Name, to, err)
			}
			return nil
		})
	}
	return pushed, group.Wait()
}

type cacheKeygenCommand struct {
	Name string `arg:"" optional:"" default:"plugsmith" help:"Writes NAME.key and NAME.pub. Default: ${default}."`
}

func (c *cacheKeygenCommand) Run(a *app) error {
	public, err := remote.GenerateKeys(c.Name)
	if err != nil {
		return err
	}
	a.report.Log.Info().Msgf("push with --secret-key %[1]s.key, and keep that file private; pull with --public-key %[1]s.pub", c.Name)
	return a.printResult("public_key", public.String())
}
