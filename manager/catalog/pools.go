package catalog

import (
	"strings"

	"github.com/motley/motley/internal/api"
)

const poolColumns = "SELECT name, weight, minimum, maximum, max_jobs, job_order, users FROM pools "

func readPool(r *row) (p api.PoolSettings) {
	r.scan(&p.Name, &p.Weight, &p.Min, &p.Max, &p.MaxJobs, &p.Order)
	if users := column[string](r); users != "" {
		p.Users = strings.Split(users, ",")
	}
	return p
}

// Pools returns the pools that an admin has set, by name.
func (tx *Tx) Pools() []api.PoolSettings { return collect(tx, readPool, poolColumns+"ORDER BY name") }

// Pool returns a pool, if an admin has set it.
func (tx *Tx) Pool(name string) (api.PoolSettings, bool) {
	return first(tx, readPool, poolColumns+"WHERE name = ?", name)
}

// PutPool adds or changes a pool.
func (tx *Tx) PutPool(p api.PoolSettings) {
	tx.exec("INSERT OR REPLACE INTO pools VALUES (?, ?, ?, ?, ?, ?, ?)", p.Name, p.Weight, p.Min, p.Max, p.MaxJobs, p.Order, strings.Join(p.Users, ","))
}

// RemovePool removes a pool, and reports whether there was one.
func (tx *Tx) RemovePool(name string) bool {
	return tx.exec("DELETE FROM pools WHERE name = ?", name) > 0
}

// HasUser reports whether a token has ever had a name.
func (tx *Tx) HasUser(name string) bool {
	return tx.number("SELECT count(*) FROM tokens WHERE name = ?", name) > 0
}
