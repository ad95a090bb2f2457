// Package campaign is a test that does harm to a cluster of real processes while it
// works, and then checks all that the cluster acknowledged. A long run is
//
//	go test ./cmd/internal/campaign -run Campaign -count 1 -v -timeout 1h -artifacts -faults 500 -managers 3 -seed 1
//
// The seed fixes the order of the faults and of each client's operations, but not how
// they meet. With -artifacts, the logs and a picture of any wrong history are kept.
package campaign
