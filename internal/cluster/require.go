package cluster

import "context"

// Require never fails, since all the nodes of a store have its format.
func (*Membership) Require(context.Context, int, string) error { return nil }
