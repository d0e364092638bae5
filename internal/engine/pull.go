package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/plugsmith/plugsmith/cache"
	"github.com/plugsmith/plugsmith/internal/plan"
	"github.com/plugsmith/plugsmith/internal/remote"
)

// puller is what one process has learnt of the remote.
type puller struct {
	records sync.Map // cache.Key -> func() (*remote.Record, error)
	warning sync.Once
}

// miss is an ordinary reason not to pull, as opposed to a fault of the remote.
type miss string

func (m miss) Error() string { return string(m) }

// Pull is Build from the cache and the remote alone. It takes all that it can, and its error lists the rest.
func (e *Engine) Pull(ctx context.Context, p *plan.Plan) (*Graph, error) {
	return e.reach(ctx, p, goal{objects: true, pullOnly: true})
}

// Unpinned reports whether the package, or one under it, is built from a local source. Such a package is never shared.
func (p *Package) Unpinned() bool {
	return slices.ContainsFunc(append(p.Under(), p.Node), func(n *plan.Node) bool { return n.Source.Local != "" })
}

// find returns the remote's record for the package, or why there is none to use.
func (e *Engine) find(ctx context.Context, p *Package) (*remote.Record, error) {
	if e.Remote == nil {
		return nil, miss("there is no remote")
	}
	if p.Unpinned() {
		return nil, miss("it is built from a local source, or on one")
	}
	once, _ := e.puller.records.LoadOrStore(p.Key, sync.OnceValues(func() (*remote.Record, error) {
		r, err := e.Remote()
		if err != nil {
			return nil, err
		}
		return r.Find(ctx, p.Key)
	}))
	switch record, err := once.(func() (*remote.Record, error))(); {
	case err != nil:
		return nil, err
	case record == nil:
		return nil, miss("the remote has no entry for the key " + p.Key.Short())
	// A cache with no invalidation takes any epoch: whoever invalidated, rebuilt and pushed has the better entry.
	case p.epoch != "" && record.Entry.Epoch != p.epoch:
		return nil, miss("it has been invalidated in this cache")
	default:
		return record, nil
	}
}

// download brings the remote's objects for the package into the store, and returns their entry, or nil. It waits for
// no dependency, so all packages travel at once.
func (m *maker) download(ctx context.Context) *cache.Entry {
	if m.Remote == nil {
		return nil
	}
	if !m.pullOnly && (m.Action == Restore || m.Action == Reuse) { // no compile to save
		m.announce(m.Forecast)
		return nil
	}
	end := m.Report.Span(m.Name, "pull")
	record, err := m.find(ctx, m.Package)
	if err == nil {
		m.Report.Show(m.Name, "pull")
		r, _ := m.Remote() // find has opened it
		err = r.Download(ctx, record, m.store)
	}
	if end(); err == nil {
		return &record.Entry
	}
	m.passOver(ctx, err)
	return nil
}

// passOver tells why the package is not pulled: once for all faults, since they tend to have one cause.
func (m *maker) passOver(ctx context.Context, why error) {
	if m.notPulled = why; m.pullOnly || ctx.Err() != nil {
		return
	}
	if errors.As(why, new(miss)) {
		m.Report.Say(zerolog.InfoLevel, m.Name, "not pulled: "+why.Error())
	} else {
		m.warnOfRemote(m.Name, why)
	}
	m.announce(m.Forecast)
}

func (e *Engine) warnOfRemote(name string, fault error) {
	e.puller.warning.Do(func() {
		e.Report.Log.Warn().Msgf("cannot pull %s from the remote, so building here: %v", name, fault)
	})
}

// fits requires that the offered entry was built on the very dependencies that are here.
func (p *Package) fits(offer *cache.Entry) error {
	if under, known := p.under(); !known {
		return miss("what it is built on is missing, and must get the digests that the remote's entry was built on")
	} else if under != offer.Under {
		return miss("the remote's entry was built on dependencies with other digests")
	}
	return nil
}

func (m *maker) accepts(ctx context.Context, offer *cache.Entry) bool {
	if offer == nil {
		return false
	}
	misfit := m.fits(offer)
	if misfit != nil {
		m.passOver(ctx, misfit)
	}
	return misfit == nil
}

// adopt records the offer as if its stages had run here, so that a later edit to finish or checks compiles nothing.
func (m *maker) adopt(offer *cache.Entry) error {
	m.Outcome = Pulled
	return m.publish(stages{&cache.Step{Object: offer.Compiled}, &cache.Step{Object: offer.Object}, &cache.Step{Object: offer.Object, Deferred: offer.Deferred}})
}

// allPulled lists what a pull has left missing.
func (r *run) allPulled(forecasts []Forecast) error {
	var lines []string
	for _, f := range forecasts {
		if f.Prefix == "" {
			lines = append(lines, fmt.Sprintf("\n  %s: %v", f.Name, r.tasks[f.Name].notPulled))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("not pulled:%s\npush from a machine with the same toolchain and host libraries, or run plugsmith build", strings.Join(lines, ""))
}
