package settings

import (
	"fmt"
	"math"
)

// Role is a broker's part in Apache RocketMQ's master/slave replication.
type Role string

// The roles. Only AsyncMaster, which promises no second copy, can run.
const (
	AsyncMaster Role = "ASYNC_MASTER"
	SyncMaster  Role = "SYNC_MASTER"
	Slave       Role = "SLAVE"
)

// replicationOffer completes the refusal of a setting that asks for a second copy.
const replicationOffer = "Rocketlet has no master/slave or controller mode: for more than one copy, run three brokers with enableDLegerCommitLog=true"

// Identity says who the broker is in its cluster.
type Identity struct {
	BrokerName        string
	BrokerClusterName string
	BrokerID          int64
	BrokerRole        Role
	BrokerPermission  int
}

func (i *Identity) declare() (string, []Setting) {
	return "Identity", []Setting{
		declare("brokerName", name(&i.BrokerName), "broker-a",
			"The broker's name in routes. Under `rocketlet broker` the default is the machine's host name."),
		declare("brokerClusterName", name(&i.BrokerClusterName), "DefaultCluster",
			"The cluster that the broker belongs to."),
		declare("brokerId", integer(&i.BrokerID, -1, math.MaxInt64), "0",
			"0, a master. Any other id is refused, except in a replica group, which ignores it."),
		declare("brokerRole", oneOf(&i.BrokerRole, AsyncMaster, SyncMaster, Slave), string(AsyncMaster),
			"ASYNC_MASTER. SYNC_MASTER and SLAVE are refused, except in a replica group, which ignores them."),
		declare("brokerPermission", integer(&i.BrokerPermission, 0, 7), "6",
			"4 allows reads, 2 allows writes, 6 both.").live(),
	}
}

// refuseReplicaRole is for a lone broker. In a replica group, elections decide these.
func (i *Identity) refuseReplicaRole() error {
	if i.BrokerRole != AsyncMaster {
		return fmt.Errorf("brokerRole=%s: %s", i.BrokerRole, replicationOffer)
	}
	if i.BrokerID != 0 {
		return fmt.Errorf("brokerId=%d: %s", i.BrokerID, replicationOffer)
	}
	return nil
}
