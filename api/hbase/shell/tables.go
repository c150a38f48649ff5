package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/source"
)

func (c *call) open(ctx context.Context, table string) error {
	_, err := c.tables.Describe(ctx, table)
	return err
}

func (c *call) exists(ctx context.Context, table string) error {
	if err := c.open(ctx, table); errors.Is(err, model.ErrNotFound) {
		return c.say("Table " + table + " does not exist")
	} else if err != nil {
		return err
	}
	return c.say("Table " + table + " does exist")
}

func hasState(disabled bool) action {
	return func(c *call, ctx context.Context, table string) error {
		schema, err := c.tables.Describe(ctx, table)
		if err != nil {
			return err
		}
		return c.say(fmt.Sprint(schema.Disabled == disabled))
	}
}

func (c *call) setState(ctx context.Context, table string, disabled bool) error {
	return c.tables.Alter(ctx, table, func(s *model.Schema) error {
		s.Disabled = disabled
		return nil
	})
}

func (c *call) disable(ctx context.Context, table string) error { return c.setState(ctx, table, true) }
func (c *call) enable(ctx context.Context, table string) error  { return c.setState(ctx, table, false) }
func (c *call) drop(ctx context.Context, table string) error    { return c.tables.Drop(ctx, table) }

func truncate(keepSplits bool) action {
	return func(c *call, ctx context.Context, table string) error {
		if err := c.tables.Truncate(ctx, table, keepSplits); err != nil {
			return err
		}
		return c.say("Truncating '" + table + "' table (it may take a while):\nDisabling table...\nTruncating table...")
	}
}

func (c *call) tableNames(ctx context.Context) (names []string, _ error) {
	all, err := c.tables.List(ctx)
	for _, schema := range all {
		names = append(names, schema.Name)
	}
	return names, err
}

// nearTable ends the error of a command whose table may be misspelled.
func (c *call) nearTable(ctx context.Context, table string) string {
	if !errors.Is(c.open(ctx, table), model.ErrNotFound) {
		return ""
	}
	names, _ := c.tableNames(ctx) // what cannot be listed is not offered
	return source.Suggest(table, names)
}

// matching returns the names that the next argument, if there is one, matches whole.
func (c *call) matching(ctx context.Context, list func(context.Context) ([]string, error)) (names []string, _ error) {
	text := ".*"
	if c.more() {
		text = c.takeText()
	}
	if err := c.done(); err != nil {
		return nil, err
	}
	pattern, err := java.Compile(text)
	if err != nil {
		return nil, err
	}
	all, err := list(ctx)
	for _, name := range all {
		if matches, err := pattern.Matches(name); err != nil {
			return nil, err
		} else if matches {
			names = append(names, name)
		}
	}
	return names, err
}

func (c *call) list(ctx context.Context) error {
	names, err := c.matching(ctx, c.tableNames)
	if err == nil {
		c.printList("TABLE", names)
	}
	return err
}

// onAll asks before it acts on the tables that match.
func onAll(verb, done string, act action) func(*call, context.Context) error {
	return func(c *call, ctx context.Context) error {
		if !c.more() {
			c.take() // the pattern has no default
		}
		names, err := c.matching(ctx, c.tableNames)
		if err != nil {
			return err
		} else if len(names) == 0 {
			return c.say("No tables matched the pattern")
		}
		for _, name := range names {
			c.printf("%s\n", name)
		}
		c.pending = func(ctx context.Context) error {
			var failures []error
			for _, name := range names {
				if err := act(c, ctx, name); err != nil {
					failures = append(failures, err)
				}
			}
			c.printf("%d tables successfully %s\n", len(names)-len(failures), done)
			return errors.Join(failures...)
		}
		return c.say(fmt.Sprintf("\n%s the above %d tables (y/n)?", verb, len(names)))
	}
}

func (c *call) createNamespace(ctx context.Context, name string) error {
	return c.tables.CreateNamespace(ctx, name)
}

func (c *call) dropNamespace(ctx context.Context, name string) error {
	return c.tables.DropNamespace(ctx, name)
}

func (c *call) listNamespaces(ctx context.Context) error {
	names, err := c.matching(ctx, c.tables.Namespaces)
	if err == nil {
		c.printList("NAMESPACE", names)
	}
	return err
}

func (c *call) openNamespace(ctx context.Context, name string) error {
	names, err := c.tables.Namespaces(ctx)
	if err == nil && !slices.Contains(names, name) {
		return fmt.Errorf("%w: namespace %.80q", model.ErrNotFound, name)
	}
	return err
}

func (c *call) describeNamespace(ctx context.Context, name string) error {
	if err := c.openNamespace(ctx, name); err != nil {
		return err
	}
	return c.say("DESCRIPTION\n{NAME => '" + name + "'}")
}

func (c *call) namespaceTables(ctx context.Context, namespace string) error {
	if err := c.openNamespace(ctx, namespace); err != nil {
		return err
	}
	all, err := c.tableNames(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, table := range all {
		if its, name := model.SplitName(table); its == namespace {
			names = append(names, name)
		}
	}
	c.printList("TABLE", names)
	return nil
}
