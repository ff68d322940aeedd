package remoting

import (
	"slices"
	"strconv"
)

// TopicRoute says which brokers have a topic, and where they are.
type TopicRoute struct {
	Brokers        List[BrokerData] `json:"brokerDatas"`
	Queues         List[QueueData]  `json:"queueDatas"`
	OrderTopicConf string           `json:"orderTopicConf,omitempty"`
}

// BrokerData is a master and its replicas, which share a name.
type BrokerData struct {
	Addrs      BrokerAddrs `json:"brokerAddrs"`
	BrokerName string      `json:"brokerName"`
	Cluster    string      `json:"cluster"`
}

// QueueData is one broker's share of a topic.
type QueueData struct {
	BrokerName     string `json:"brokerName"`
	Perm           int32  `json:"perm"`
	ReadQueueNums  int32  `json:"readQueueNums"`
	TopicSysFlag   int32  `json:"topicSysFlag"`
	WriteQueueNums int32  `json:"writeQueueNums"`
}

// QueueData returns the topic's entry in a route.
func (t TopicConfig) QueueData(brokerName string) QueueData {
	return QueueData{brokerName, t.Perm, t.ReadQueueNums, t.TopicSysFlag, t.WriteQueueNums}
}

// ClusterInfo is the response body of GET_BROKER_CLUSTER_INFO.
type ClusterInfo struct {
	Brokers  Table[BrokerData]   `json:"brokerAddrTable"`
	Clusters Table[List[string]] `json:"clusterAddrTable"`
}

// AppendJSON appends the route without allocating, since every client asks for every topic's twice a minute.
// Broker ids are quoted if standard is set, and bare otherwise.
func (r *TopicRoute) AppendJSON(b []byte, standard bool) []byte {
	b = append(b, `{"brokerDatas":[`...)
	for i, broker := range r.Brokers {
		b = broker.Addrs.appendJSON(append(comma(b, i), `{"brokerAddrs":`...), standard)
		b = AppendJSONString(append(b, `,"brokerName":`...), broker.BrokerName)
		b = append(AppendJSONString(append(b, `,"cluster":`...), broker.Cluster), '}')
	}
	b = append(b, `],"filterServerTable":{},`...)
	if r.OrderTopicConf != "" {
		b = append(AppendJSONString(append(b, `"orderTopicConf":`...), r.OrderTopicConf), ',')
	}
	b = append(b, `"queueDatas":[`...)
	for i, queue := range r.Queues {
		b = AppendJSONString(append(comma(b, i), `{"brokerName":`...), queue.BrokerName)
		b = strconv.AppendInt(append(b, `,"perm":`...), int64(queue.Perm), 10)
		b = strconv.AppendInt(append(b, `,"readQueueNums":`...), int64(queue.ReadQueueNums), 10)
		b = strconv.AppendInt(append(b, `,"topicSysFlag":`...), int64(queue.TopicSysFlag), 10)
		b = append(strconv.AppendInt(append(b, `,"writeQueueNums":`...), int64(queue.WriteQueueNums), 10), '}')
	}
	return append(b, ']', '}')
}

func (a BrokerAddrs) appendJSON(b []byte, standard bool) []byte {
	ids := make([]int64, 0, 8)
	for id := range a {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	b = append(b, '{')
	for i, id := range ids {
		if b = comma(b, i); standard {
			b = append(strconv.AppendInt(append(b, '"'), id, 10), '"')
		} else {
			b = strconv.AppendInt(b, id, 10)
		}
		b = AppendJSONString(append(b, ':'), a[id])
	}
	return append(b, '}')
}

func comma(b []byte, index int) []byte {
	if index > 0 {
		return append(b, ',')
	}
	return b
}
