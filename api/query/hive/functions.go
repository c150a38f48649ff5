package hive

import (
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

func (r *run) createMacro(s *syntax.CreateMacro) error {
	err := r.change(func(tx *ddl.Txn) error { return bind.CheckMacro(tx.Env, s) })
	if err == nil {
		r.macros[s.Name.Text] = s
	}
	return err
}

// function finds one that a user has made: a temporary one, or else one of a database.
func (s *Session) function(tx *ddl.Txn, database, name string) (bind.Function, error) {
	f, err := tx.Function(database, name)
	if builtIn := expr.Find(name); f == nil && err == nil && database == "" && (builtIn == nil || builtIn.Usage == "") {
		f, err = tx.Function(s.database, name)
	}
	if f == nil || err != nil {
		return nil, err
	}
	code, err := s.code(tx, f)
	if err != nil {
		return nil, err
	}
	return code.Bind, nil
}

// homeOf returns the database of a function, which for a temporary one is "".
func homeOf(tx *ddl.Txn, name syntax.TableName, temporary bool) (string, error) {
	if temporary && name.Database != "" {
		return "", name.Errorf("a temporary function belongs to no database; drop %s.", name.Database)
	} else if temporary {
		return "", nil
	}
	db, err := tx.FindDatabase(name.Database)
	if err != nil {
		return "", name.Wrap(err)
	}
	return db.Name, nil
}

func (r *run) createFunction(s *syntax.CreateFunction) (err error) {
	f := &catalog.Function{Name: s.Name.Name, Class: s.As}
	vacant := func(tx *ddl.Txn) (err error) {
		if f.Database, err = homeOf(tx, s.Name, s.Temporary); err != nil {
			return err
		}
		old, err := tx.Function(f.Database, f.Name)
		if old != nil && !s.Temporary {
			return s.Name.Errorf("the function %s exists already; drop it first", s.Name)
		}
		return err
	}
	if err := r.change(vacant); err != nil { // before a build, which takes long
		return err
	}
	code, err := r.loadProgram(s)
	if err != nil {
		return err
	} else if f.Usage, err = code.Usage(); err != nil {
		return err
	} else if f.Code, err = json.Marshal(code); err != nil {
		return err
	} else if s.Temporary {
		return r.change(func(tx *ddl.Txn) error { return tx.PutFunction(f) })
	}
	staging, err := r.site.Stage(r.ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	if err := r.stageProgram(staging, code.Program); err != nil {
		return err
	}
	f.Folder = fsys.Join(fsys.Join(r.site.Warehouse(), programsFolder), rand.Text())
	return r.change(func(tx *ddl.Txn) error {
		if err := vacant(tx); err != nil {
			return err
		} else if err := tx.PutFunction(f); err != nil {
			return err
		}
		return tx.Files.Publish(staging, code.Program.ID, f.Folder)
	})
}

func dropFunction(tx *ddl.Txn, s *syntax.DropFunction) error {
	home, err := homeOf(tx, s.Name, s.Temporary)
	if err != nil {
		return err
	}
	f, err := tx.Function(home, s.Name.Name)
	if f != nil {
		return tx.DestroyFunction(f)
	} else if expr.Find(s.Name.Name) != nil && !s.IfExists {
		return s.Name.Errorf("%s is built in, and cannot be dropped", s.Name)
	}
	return err
}
