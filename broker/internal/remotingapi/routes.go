package remotingapi

import (
	"maps"
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

// route serves one request code, in one of two places. An error becomes the response.
type route struct {
	// onLoop must not block, and answers through the session.
	onLoop func(*session, *remoting.Command) error
	// offLoop runs on a goroutine of its own, with its own copy of the request. A nil response is a plain success.
	offLoop func(*session, *remoting.Command) (*remoting.Command, error)
	// brief marks an offLoop request that only reads a little, and waits for nothing but the disk.
	brief bool
	// essential marks a request whose sender loses messages on hearing "busy" or "failed",
	// but repeats it after a broken connection.
	essential bool
}

var routes = map[remoting.RequestCode]route{
	remoting.SendMessage:        {onLoop: (*session).send},
	remoting.SendMessageV2:      {onLoop: (*session).send},
	remoting.SendBatchMessage:   {onLoop: (*session).send},
	remoting.SendReplyMessage:   {offLoop: (*session).sendReply},
	remoting.SendReplyMessageV2: {offLoop: (*session).sendReply},
	remoting.EndTransaction:     {onLoop: (*session).endTransaction, essential: true},
	remoting.RecallMessage:      {offLoop: (*session).recall},

	remoting.Heartbeat:              {onLoop: (*session).heartbeat},
	remoting.UnregisterClient:       {onLoop: (*session).unregister},
	remoting.CheckClientConfig:      {onLoop: (*session).checkClientConfig},
	remoting.GetConsumerListByGroup: {onLoop: (*session).listMembers},
	remoting.LockBatchMQ:            {onLoop: (*session).lock},
	remoting.UnlockBatchMQ:          {onLoop: (*session).unlock},

	remoting.PullMessage:         {onLoop: (*session).pull},
	remoting.LitePullMessage:     {onLoop: (*session).pull},
	remoting.ConsumerSendMsgBack: {onLoop: (*session).sendBack, essential: true},

	remoting.QueryAssignment:            {offLoop: (*session).queryAssignment},
	remoting.SetMessageRequestMode:      {offLoop: (*session).setRequestMode},
	remoting.PopMessage:                 {offLoop: (*session).pop},
	remoting.AckMessage:                 {onLoop: (*session).ackMessage},
	remoting.BatchAckMessage:            {offLoop: (*session).ackBatch},
	remoting.ChangeMessageInvisibleTime: {onLoop: (*session).changeInvisibility},

	remoting.QueryConsumerOffset:       {onLoop: (*session).queryOffset, essential: true},
	remoting.UpdateConsumerOffset:      {onLoop: (*session).updateOffset, essential: true},
	remoting.GetMaxOffset:              {onLoop: (*session).maxOffset, essential: true},
	remoting.GetMinOffset:              {onLoop: (*session).minOffset, essential: true},
	remoting.SearchOffsetByTimestamp:   {offLoop: (*session).searchOffset, brief: true, essential: true},
	remoting.GetEarliestMsgStoreTime:   {offLoop: (*session).earliestStoreTime, brief: true},
	remoting.InvokeBrokerToResetOffset: {offLoop: (*session).resetOffsets},

	remoting.QueryMessage:    {offLoop: (*session).queryMessages, brief: true},
	remoting.ViewMessageByID: {offLoop: (*session).viewMessage, brief: true},

	remoting.UpdateAndCreateTopic: {offLoop: (*session).putTopic},
	remoting.DeleteTopicInBroker:  {offLoop: (*session).deleteTopic},
	remoting.GetTopicConfig:       {offLoop: (*session).topicConfig, brief: true},
	remoting.GetAllTopicConfig:    {offLoop: (*session).allTopicConfigs},
	remoting.GetTopicStatsInfo:    {offLoop: (*session).topicStats, brief: true},

	remoting.UpdateAndCreateSubscriptionGroup: {offLoop: (*session).putGroup},
	remoting.DeleteSubscriptionGroup:          {offLoop: (*session).deleteGroup},
	remoting.GetSubscriptionGroupConfig:       {offLoop: (*session).groupConfig},
	remoting.GetAllSubscriptionGroupConfig:    {offLoop: (*session).allGroupConfigs},

	remoting.GetBrokerConfig:              {offLoop: (*session).brokerConfig},
	remoting.UpdateBrokerConfig:           {offLoop: (*session).updateBrokerConfig},
	remoting.GetBrokerRuntimeInfo:         {offLoop: (*session).runtimeInfo},
	remoting.ViewBrokerStatsData:          {offLoop: (*session).statsData},
	remoting.GetSystemTopicListFromBroker: {offLoop: (*session).systemTopics},
	remoting.CleanExpiredConsumeQueue:     {offLoop: (*session).sweep},
	remoting.DeleteExpiredCommitLog:       {offLoop: (*session).sweep},
	remoting.CleanUnusedTopic:             {offLoop: (*session).sweep},

	remoting.UpdateAndCreateTopicList:             {offLoop: (*session).putTopics},
	remoting.UpdateAndCreateSubscriptionGroupList: {offLoop: (*session).putGroups},

	remoting.GetConsumeStats:        {offLoop: (*session).consumeStats},
	remoting.GetBrokerConsumeStats:  {offLoop: (*session).allConsumeStats},
	remoting.QueryTopicConsumeByWho: {offLoop: (*session).groupsOfTopic},
	remoting.QueryTopicsByConsumer:  {offLoop: (*session).topicsOfGroup},

	remoting.GetConsumerConnectionList:       {offLoop: (*session).consumerConnections},
	remoting.GetProducerConnectionList:       {offLoop: (*session).producerConnections},
	remoting.GetAllProducerInfo:              {offLoop: (*session).allProducers},
	remoting.GetConsumerRunningInfo:          {offLoop: (*session).consumerRunningInfo},
	remoting.InvokeBrokerToGetConsumerStatus: {offLoop: (*session).consumerStatus},
	remoting.ConsumeMessageDirectly:          {offLoop: (*session).consumeDirectly},

	remoting.AuthCreateUser: {offLoop: (*session).putUser},
	remoting.AuthUpdateUser: {offLoop: (*session).putUser},
	remoting.AuthDeleteUser: {offLoop: (*session).deleteUser},
	remoting.AuthGetUser:    {offLoop: (*session).showUsers},
	remoting.AuthListUser:   {offLoop: (*session).showUsers},
	remoting.AuthCreateACL:  {offLoop: (*session).putACL},
	remoting.AuthUpdateACL:  {offLoop: (*session).putACL},
	remoting.AuthDeleteACL:  {offLoop: (*session).deleteACL},
	remoting.AuthGetACL:     {offLoop: (*session).showACLs},
	remoting.AuthListACL:    {offLoop: (*session).showACLs},

	remoting.ResumeCheckHalfMessage: {offLoop: (*session).resumeTransaction},
	remoting.SettleTransaction:      {offLoop: (*session).settleTransaction},
	remoting.CheckReadiness:         {offLoop: (*session).readiness},
	remoting.Inspect:                {offLoop: (*session).inspect},
}

// ServedCodes lists the requests that the door answers, in order.
func ServedCodes() []remoting.RequestCode { return slices.Sorted(maps.Keys(routes)) }

var responseCodes = map[refusal.Kind]remoting.ResponseCode{
	refusal.Failed:            remoting.SystemError,
	refusal.Invalid:           remoting.InvalidParameter,
	refusal.IllegalMessage:    remoting.MessageIllegal,
	refusal.IllegalOperation:  remoting.IllegalOperation,
	refusal.BadFilter:         remoting.SubscriptionParseFailed,
	refusal.Forbidden:         remoting.NoPermission,
	refusal.NoTopic:           remoting.TopicNotExist,
	refusal.NoGroup:           remoting.SubscriptionGroupNotExist,
	refusal.NotFound:          remoting.QueryNotFound,
	refusal.NoSubscription:    remoting.SubscriptionNotExist,
	refusal.StaleSubscription: remoting.SubscriptionNotLatest,
	refusal.Offline:           remoting.ConsumerNotOnline,
	refusal.Busy:              remoting.SystemBusy,
	refusal.Unavailable:       remoting.ServiceNotAvailable,
	refusal.Unsupported:       remoting.RequestCodeNotSupported,
}

func failure(err error) *remoting.Command {
	return remoting.NewResponse(responseCodes[refusal.KindOf(err)], err.Error())
}

func success() *remoting.Command { return remoting.NewResponse(remoting.Success, "") }
