package pig

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/pig/translate"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// inputs returns the paths of a LOAD. If a STORE that waits may write there, that runs first.
func (s *Session) inputs(ctx context.Context, list string) (paths []string, _ error) {
	if fsys.IsTable(list) {
		if _, err := site.Tables(s.site); err != nil && !s.checking {
			return nil, err
		} else if slices.ContainsFunc(s.pending, func(out translate.Output) bool { return out.Path == list }) {
			return []string{list}, s.flush(ctx)
		}
		return []string{list}, nil
	}
	depth, start := 0, 0
	for i, c := range list + "," {
		if c == '{' {
			depth++
		} else if c == '}' {
			depth--
		} else if c == ',' && (depth == 0 || i == len(list)) {
			path, err := s.resolve(strings.TrimSpace(list[start:i]))
			if err != nil {
				return nil, err
			}
			paths, start = append(paths, path), i+1
		}
	}
	for _, path := range paths {
		glob := strings.IndexAny(path, "*?[{")
		if slices.ContainsFunc(s.pending, func(out translate.Output) bool {
			return fsys.Holds(out.Path, path) || fsys.Holds(path, out.Path) || glob >= 0 && strings.HasPrefix(out.Path, path[:glob])
		}) {
			return paths, s.flush(ctx)
		}
	}
	return paths, nil
}

func (s *Session) store(ctx context.Context, st *syntax.Store) error {
	out, err := s.scope.Output(ctx, st)
	if err != nil {
		return err
	}
	if out.Path, err = s.resolve(st.Path.Text); err != nil && !fsys.IsTable(st.Path.Text) {
		return st.Path.Wrap(err)
	}
	p, err := s.scope.Build(ctx, []translate.Output{out})
	if err != nil {
		return err
	}
	if table, ok := fsys.TableOfFile(p.Writes[0].Folder); ok {
		out.Path = table
	} else if slices.ContainsFunc(s.pending, func(other translate.Output) bool { return other.Path == out.Path }) {
		return st.Path.Errorf("an earlier STORE also writes to %s", st.Path.Text)
	} else if p.Targets[0].Overwrite {
		if err := s.removable(out.Path); err != nil {
			return st.Path.Wrap(err)
		}
	} else if _, err := s.site.Files().Stat(ctx, out.Path); err == nil && !s.checking {
		return st.Path.Errorf("%s exists; remove it first with rmf, or STORE elsewhere", st.Path.Text)
	}
	if s.pending = append(s.pending, out); s.options.Interactive {
		return s.flush(ctx)
	}
	return nil
}

// prepare makes a statement of a plan, all of whose inputs must exist.
func (s *Session) prepare(ctx context.Context, p *translate.Plan) (engine.Statement, error) {
	statement := engine.Statement{Name: "PigLatin:" + cmp.Or(s.name, "grunt"), Roots: p.Roots, IDs: p.IDs, Settings: s.options.Settings}
	statement.Files = slices.Concat(statement.Files, s.functions.SideFiles())
	for _, input := range p.Paths {
		if _, err := fsys.Glob(ctx, s.site.Files(), input.Text); errors.Is(err, fs.ErrNotExist) {
			return statement, input.Errorf("the input %s does not exist", input.Text)
		} else if err != nil {
			return statement, input.Wrap(err)
		}
	}
	for _, cached := range slices.Compact(slices.Sorted(slices.Values(p.Cache))) {
		file, err := s.fetch(ctx, cached)
		if err != nil {
			return statement, err
		}
		p.Ship = append(p.Ship, file)
	}
	statement.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(statement.Files, p.Ship))))
	statement.Reducers = cmp.Or(p.Parallel, statement.Reducers)
	for _, root := range p.Roots {
		if write, ok := root.(*plan.Write); ok {
			if statement.Reducers > 1 { // a part for each is expected
				statement.DirectBytes = -1
			}
			if s.compress && write.Table.Format.Compress == "" {
				write.Table.Format.Compress = cmp.Or(s.codec, "gzip")
			}
		}
	}
	return statement, nil
}

// flush runs the STOREs that wait as one statement. Their folders appear together.
func (s *Session) flush(ctx context.Context) (err error) {
	outputs := s.pending
	if s.pending = nil; len(outputs) == 0 || s.checking {
		return nil
	}
	defer func() { err = outputs[0].Store.Wrap(err) }()
	p, err := s.scope.Build(ctx, outputs)
	if err != nil {
		return err
	}
	statement, err := s.prepare(ctx, p)
	if err != nil {
		return err
	}
	parts, report, err := engine.Write(ctx, s.site, statement)
	if s.report(report); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, parts.Close()) }()
	beside, err := s.site.Stage(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, beside.Close()) }()
	for i, write := range p.Writes {
		if fsys.IsTable(outputs[i].Path) {
			continue
		}
		if err := stageBeside(ctx, beside, parts, write, p.Targets[i].Beside); err != nil {
			return err
		}
	}
	return s.site.Update(ctx, func(txn site.Txn) error { return publishAll(txn, outputs, p, parts, beside) })
}

func (s *Session) report(r engine.Report) {
	for _, warning := range r.Warnings {
		s.warn(warning)
	}
}
