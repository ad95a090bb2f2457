package catalog

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

// schema holds a file for each version, which makes it from the one before.
//
//go:embed schema/*.sql
var schema embed.FS

var versions, _ = fs.Glob(schema, "schema/*.sql") // the pattern is valid

func checkVersion(tx *Tx) error {
	if version := tx.number("PRAGMA user_version"); int(version) > len(versions) {
		return fmt.Errorf("it has format version %d, and this Motley reads up to version %d", version, len(versions))
	}
	return nil
}

// migrate is a change like any other, so the entries that an older Motley left in
// the journal are replayed on the tables that they were written for.
func migrate(tx *Tx) error {
	if err := checkVersion(tx); err != nil {
		return err
	}
	for version := int(tx.number("PRAGMA user_version")); version < len(versions); version++ {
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
