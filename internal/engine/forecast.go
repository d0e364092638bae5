package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plugsmith/plugsmith/cache"
)

// stages holds the recorded results of compile, finish and check, as far as there are any.
type stages struct{ compiled, finished, checked *cache.Step }

// stageKey is the key of one stage. It holds the digests under the package, not their keys, so a dependency that is
// rebuilt to the same bytes costs its dependents nothing.
func (p *Package) stageKey(stage string, inputs cache.Inputs, on cache.Object) cache.Key {
	under, _ := p.under()
	return append(cache.Inputs{
		{Name: stage, Value: on.Digest.String()}, {Name: "under", Value: under.String()},
		{Name: "compile", Value: p.Compile.Key().String()}, {Name: "epoch", Value: string(p.epoch)},
	}, inputs...).Key()
}

func (p *Package) compileKey() cache.Key { return p.stageKey("compile", nil, cache.Object{}) }

func (p *Package) finishKey(compiled cache.Object) cache.Key {
	return p.stageKey("finish", p.Finish, compiled)
}

func (p *Package) checkKey(finished cache.Object) cache.Key {
	return p.stageKey("check", p.Check, finished)
}

func (p *Package) recordedFinish(compiled *cache.Step) *cache.Step {
	if len(p.Finish) == 0 {
		return compiled
	}
	return p.graph.Store.Step(p.finishKey(compiled.Object))
}

func (p *Package) recordedStages() (s stages) {
	if s.compiled = p.graph.Store.Step(p.compileKey()); s.compiled != nil {
		s.finished = p.recordedFinish(s.compiled)
	}
	if s.finished != nil {
		s.checked = p.graph.Store.Step(p.checkKey(s.finished.Object))
	}
	return s
}

// Action is what a build would do for one package.
type Action string

// The actions.
const (
	UseHost Action = "use the host's"
	Nothing Action = "cached"
	Restore Action = "restore from the cache"
	Reuse   Action = "finish or check again"
	Pull    Action = "pull from the remote"
	// Perhaps is for a package whose own inputs are unchanged, over one that has to be rebuilt.
	Perhaps Action = "compile if a dependency's digest changes"
	Compile Action = "compile"
)

// Forecast is the action for one package, and the reasons for it.
type Forecast struct {
	*Package
	Action  Action
	Reasons []string
}

// Forecast says what a build would do with no remote. It changes nothing in the cache.
func (g *Graph) Forecast() []Forecast { return g.forecast(func(*Forecast) {}) }

// Forecast is the graph's own, with what the remote would spare.
func (e *Engine) Forecast(ctx context.Context, g *Graph) []Forecast {
	return g.forecast(func(f *Forecast) {
		if e.Remote == nil || f.Action != Compile && f.Action != Perhaps {
			return
		}
		record, err := e.find(ctx, f.Package)
		if err == nil {
			err = f.fits(&record.Entry)
		}
		if err != nil {
			f.Reasons = append(f.Reasons, "not pulled: "+err.Error())
			return
		}
		f.Action = Pull
		f.setDigest(record.Entry.Object.Digest)
	})
}

// forecast lets amend change each package's forecast before its dependents' are made.
func (g *Graph) forecast(amend func(*Forecast)) []Forecast {
	var all []Forecast
	if !g.Ready() {
		g.forgetUnstored() // whatever work there is may need a hit's stored tree
	}
	for _, p := range g.Packages {
		f := Forecast{Package: p}
		switch {
		case p.Host != nil:
			f.Action = UseHost
		case p.Prefix != "" && !slices.ContainsFunc(p.needs(), func(need *Package) bool { return need.Prefix == "" }):
			f.Action = Nothing
		default:
			p.Prefix = ""
			f.Action, f.Reasons = p.forecast()
		}
		amend(&f)
		all = append(all, f)
	}
	return all
}

func (p *Package) forecast() (Action, []string) {
	store := p.graph.Store
	if p.look(); p.Entry != nil && store.HasObject(p.Entry.Object.Digest) {
		p.Prefix = ""
		return Restore, []string{"no intact copy for this path of the cache"}
	}
	p.forget()
	nearest := store.Nearest(p.Name, p.Inputs)
	reasons := p.reasons(nearest)
	if _, known := p.under(); !known {
		if nearest != nil && nearest.Epoch == p.epoch && nearest.CompileInputs == p.Compile.Key() {
			return Perhaps, reasons
		}
		return Compile, reasons
	}
	switch s := p.recordedStages(); {
	case s.compiled == nil:
		return Compile, reasons
	case s.finished == nil:
		return Reuse, reasons
	case s.checked == nil:
		p.setDigest(s.finished.Object.Digest)
		return Reuse, reasons
	default:
		p.setDigest(s.finished.Object.Digest)
		return Restore, reasons
	}
}

func (p *Package) reasons(nearest *cache.Entry) []string {
	if nearest == nil {
		return []string{"not in the cache"}
	}
	reasons := p.Inputs.ChangesSince(nearest.Inputs)
	if nearest.Epoch != p.epoch {
		reasons = append([]string{"invalidated"}, reasons...)
	}
	const most = 12
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more changes", len(reasons)-most))
	}
	if len(reasons) > 0 {
		return reasons
	}
	if under, _ := p.under(); under == nearest.Under {
		return []string{"its files in the cache are missing or damaged"}
	}
	var names []string
	for _, need := range p.Needs {
		names = append(names, need.Name)
	}
	return []string{"what it was built on is rebuilt: " + strings.Join(names, ", ")}
}
