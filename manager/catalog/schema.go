package catalog

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// schema holds a file for each version, which makes it from the one before.
//
//go:embed schema/*.sql
var schema embed.FS

var versions, _ = fs.Glob(schema, "schema/*.sql") // the pattern is valid

func (tx *Tx) version() int { return int(tx.number("PRAGMA user_version")) }

func checkVersion(tx *Tx) error {
	if version := tx.version(); version > len(versions) {
		return fmt.Errorf("it has format version %d, and this Motley reads up to version %d", version, len(versions))
	}
	return nil
}

// upgrade migrates the catalog, once a snapshot of it lies beside it.
func (c *Catalog) upgrade() error {
	return c.Update(func(tx *Tx) error {
		if version := tx.version(); version > 0 && version < len(versions) {
			partial := c.path + ".partial"
			if err := Snapshot(c.path, partial); err != nil {
				return errors.Join(fmt.Errorf("take a snapshot before migrating: %w", err), Remove(partial))
			}
			if err := Install(partial, fmt.Sprint(c.path, ".version-", version)); err != nil {
				return err
			}
		}
		return migrate(tx)
	})
}

// migrate is a change like any other, so the entries that an older Motley left in
// the journal are replayed on the tables that they were written for.
func migrate(tx *Tx) error {
	if err := checkVersion(tx); err != nil {
		return err
	}
	for version := tx.version(); version < len(versions); version++ {
		script, err := schema.ReadFile(versions[version])
		if err != nil {
			return err
		}
		for statement := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";\n") {
			tx.exec(statement)
		}
		tx.exec(fmt.Sprint("PRAGMA user_version = ", version+1))
	}
	return nil
}
