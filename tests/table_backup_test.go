package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func (c *testCluster) proofSession() *recipes.Session {
	c.t.Helper()
	session, err := c.client().Coordinate(c.t.Context(), recipes.MaxTimeout)
	wantNoError(c.t, err)
	c.t.Cleanup(session.Close)
	return session
}

// proofRows returns every version of every row.
func proofRows(t *testing.T, tables model.Tables, table string) (rows []model.Row) {
	t.Helper()
	for row, err := range tables.Scan(t.Context(), table, model.Scan{Query: model.Query{Versions: 9}}) {
		wantNoError(t, err)
		rows = append(rows, row)
	}
	return rows
}

func TestBackupCoversTablesAndCoordination(t *testing.T) {
	t.Parallel()
	ctx, dest := t.Context(), filepath.Join(t.TempDir(), "vault")
	c := startCluster(t, 1)
	tables, session := c.proofTables(), c.proofSession()
	dice := tableDice{rand.New(rand.NewPCG(1, 9)), time.Now().UnixMilli()}
	schema := model.Schema{Name: "shop:orders", Families: []model.Family{proofFamily("a", 3), dice.family("ab"), dice.family("c")}}
	wantNoError(t, errors.Join(tables.CreateNamespace(ctx, "shop"), tables.Create(ctx, schema, [][]byte{[]byte("m")}),
		tables.Create(ctx, model.Schema{Name: "idle", Families: schema.Families}, nil),
		tables.Alter(ctx, "idle", func(s *model.Schema) error { s.Disabled = true; return nil })))
	mutations := []model.Mutation{{Row: []byte("wide")}}
	for n := range 1200 {
		mutations[0].Changes = append(mutations[0].Changes, proofPut("a", fmt.Sprint(n), 1, "a cell of a wide row"))
		mutations = append(mutations, dice.mutation(false))
	}
	_, err := tables.Mutate(ctx, schema.Name, mutations...)
	wantNoError(t, err)
	create := func(s *recipes.Session, path, data string, kind recipes.Kind) (string, recipes.Node) {
		made, err := s.Create(ctx, path, []byte(data), kind)
		wantNoError(t, err)
		node, err := s.Get(ctx, made)
		wantNoError(t, err)
		return made, node
	}
	create(session, "/app", "", recipes.Persistent)
	create(session, "/alive", "", recipes.Ephemeral)
	first, kept := create(session, "/app/n", strings.Repeat("data", 5000), recipes.Sequential)
	_, err = session.Lock(ctx, "/lock", recipes.LockOptions{})
	wantNoError(t, err)
	c.backUp(dest)
	_, later := create(session, "/later", "", recipes.Persistent)
	c.run("cluster", "restore", dest).refused(t, 1, "tables or znodes")

	// With --zookeeper, the service has loaded an empty tree before the restore begins.
	fresh := startCluster(t, 1, "--zookeeper", "127.0.0.1:0", "--shard-size", "12K")
	shards, restored := fresh.dialShards(), fresh.proofTables()
	eventually(t, "the service to start", func() bool {
		page, err := shards.Read(ctx, kv.Only(kv.Table('z').Key(nil)), 1)
		return err == nil && len(page.Entries) > 0 && strings.Contains(string(page.Entries[0].Value), fresh.nodes[0].id)
	})
	fresh.diesAt("restore.between-batches", "cluster", "restore", dest)
	if listed, err := restored.List(ctx); len(listed) > 0 || err != nil {
		t.Errorf("a half-restored cluster lists %+v, %v", listed, err)
	}
	if err := restored.Create(ctx, model.Schema{Name: "early", Families: schema.Families}, nil); !errors.Is(err, kv.ErrRestoring) {
		t.Errorf("creating a table during a restore gives %v", err)
	}
	fresh.must("cluster", "restore", dest)

	got, err := restored.List(ctx)
	want, failed := tables.List(ctx)
	if wantNoError(t, errors.Join(err, failed)); !reflect.DeepEqual(got, want) || len(got) != 2 {
		t.Errorf("restored the tables %+v, not %+v", got, want)
	}
	wantNoError(t, restored.Create(ctx, model.Schema{Name: "shop:new", Families: schema.Families}, nil))
	if rows := proofRows(t, restored, "shop:new"); len(rows) > 0 {
		t.Errorf("a new table has %d rows", len(rows))
	}
	for _, side := range []model.Tables{tables, restored} {
		_, err = side.Mutate(ctx, schema.Name, mutations[1:50]...)
		wantNoError(t, err)
	}
	if got, want := proofRows(t, restored, schema.Name), proofRows(t, tables, schema.Name); !reflect.DeepEqual(got, want) || len(got) < 50 {
		t.Errorf("the %d restored rows differ from the %d that were backed up", len(got), len(want))
	}

	session = fresh.proofSession()
	if node, err := session.Get(ctx, first); err != nil || !reflect.DeepEqual(node, kept) {
		t.Errorf("%s is restored as %+v, %v; it was %+v", first, node.Stat, err, kept.Stat)
	}
	if second, node := create(session, "/app/n", "", recipes.Sequential); second <= first || node.Czxid <= later.Czxid {
		t.Errorf("%s with the zxid %d follows %s and %d", second, node.Czxid, first, later.Czxid)
	}
	began := time.Now()
	lock, err := session.Lock(ctx, "/lock", recipes.LockOptions{})
	if wantNoError(t, err); lock.Token <= later.Czxid || time.Since(began) > recipes.MaxTimeout*3/4 {
		t.Errorf("the lock came after %v with the token %d", time.Since(began), lock.Token)
	}
	if names, err := session.Children(ctx, "/"); err != nil || fmt.Sprint(names) != "[app lock zookeeper]" {
		t.Errorf("the root has %q, %v", names, err)
	}
}
