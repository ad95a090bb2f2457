package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/motley/motley/internal/retry"
)

// reachPatience is how long a joining manager waits to hear from the others, who ask twice a second.
const reachPatience = 10 * time.Second

// SetUp starts a manager and stops it again, so that a later start needs no token.
// It fails if the manager joins others who cannot reach it.
func SetUp(ctx context.Context, config Config) error {
	h, err := Start(ctx, config)
	if err != nil {
		return err
	}
	if config.Join != nil {
		err = retry.For(h.ctx, reachPatience, func() (again bool, err error) {
			if h.Reached.Load() {
				return false, nil
			}
			return true, fmt.Errorf("no other manager can reach this one at %s; open that port and try again, "+
				"or if that address is wrong, run 'motley manager remove %s', empty %s, and join with --advertise",
				strings.Join(h.Addresses, " or "), h.State.Name, h.Dir)
		})
	}
	h.stop(nil)
	return errors.Join(err, h.Wait())
}
