package grpcapi

import (
	"google.golang.org/grpc"

	"github.com/rocketlet/rocketlet/internal/mqpb"
)

// service lists each call with what it touches, who serves it, and how its answer carries a refusal.
// All are registered as streams, which leaves it to the door when a request is read.
func (d *Door) service() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{ServiceName: mqpb.MessagingService_ServiceDesc.ServiceName, Streams: []grpc.StreamDesc{
		{StreamName: "Telemetry", ClientStreams: true, ServerStreams: true, Handler: d.handler((*call).telemetry)},
		{StreamName: "ReceiveMessage", ServerStreams: true, Handler: d.handler((*call).receive)},

		unary(d, "QueryRoute", (*call).queryRoute,
			func(r *mqpb.QueryRouteRequest) Access {
				return Access{Action: Publish | Subscribe, Topics: []string{r.Topic.GetName()}}
			},
			func(_ *mqpb.QueryRouteRequest, s *mqpb.Status) any { return &mqpb.QueryRouteResponse{Status: s} }),
		unary(d, "Heartbeat", (*call).heartbeat,
			func(r *mqpb.HeartbeatRequest) Access { return asMember(r.Group) },
			func(_ *mqpb.HeartbeatRequest, s *mqpb.Status) any { return &mqpb.HeartbeatResponse{Status: s} }),
		unary(d, "NotifyClientTermination", (*call).terminate,
			func(r *mqpb.NotifyClientTerminationRequest) Access { return asMember(r.Group) },
			func(_ *mqpb.NotifyClientTerminationRequest, s *mqpb.Status) any {
				return &mqpb.NotifyClientTerminationResponse{Status: s}
			}),

		unary(d, "SendMessage", (*call).send, sendAccess,
			func(_ *mqpb.SendMessageRequest, s *mqpb.Status) any { return &mqpb.SendMessageResponse{Status: s} }),
		unary(d, "EndTransaction", (*call).endTransaction,
			func(r *mqpb.EndTransactionRequest) Access { return publishing(r.Topic) },
			func(_ *mqpb.EndTransactionRequest, s *mqpb.Status) any {
				return &mqpb.EndTransactionResponse{Status: s}
			}),
		unary(d, "RecallMessage", (*call).recall,
			func(r *mqpb.RecallMessageRequest) Access { return publishing(r.Topic) },
			func(_ *mqpb.RecallMessageRequest, s *mqpb.Status) any { return &mqpb.RecallMessageResponse{Status: s} }),

		unary(d, "QueryAssignment", (*call).queryAssignment,
			func(r *mqpb.QueryAssignmentRequest) Access { return subscribing(r.Group, r.Topic) },
			func(_ *mqpb.QueryAssignmentRequest, s *mqpb.Status) any {
				return &mqpb.QueryAssignmentResponse{Status: s}
			}),
		unary(d, "AckMessage", (*call).ack,
			func(r *mqpb.AckMessageRequest) Access { return subscribing(r.Group, r.Topic) },
			func(_ *mqpb.AckMessageRequest, s *mqpb.Status) any { return &mqpb.AckMessageResponse{Status: s} }),
		unary(d, "ChangeInvisibleDuration", (*call).changeInvisibility,
			func(r *mqpb.ChangeInvisibleDurationRequest) Access { return subscribing(r.Group, r.Topic) },
			func(r *mqpb.ChangeInvisibleDurationRequest, s *mqpb.Status) any {
				// Clients keep the handle of the answer before they look at its status.
				return &mqpb.ChangeInvisibleDurationResponse{Status: s, ReceiptHandle: r.ReceiptHandle}
			}),
		unary(d, "ForwardMessageToDeadLetterQueue", (*call).forwardToDeadLetters,
			func(r *mqpb.ForwardMessageToDeadLetterQueueRequest) Access { return subscribing(r.Group, r.Topic) },
			func(_ *mqpb.ForwardMessageToDeadLetterQueueRequest, s *mqpb.Status) any {
				return &mqpb.ForwardMessageToDeadLetterQueueResponse{Status: s}
			}),
		unary(d, "SyncLiteSubscription", func(*call, *mqpb.SyncLiteSubscriptionRequest) (any, error) { return nil, errLite },
			func(r *mqpb.SyncLiteSubscriptionRequest) Access { return subscribing(r.Group, r.Topic) },
			func(_ *mqpb.SyncLiteSubscriptionRequest, s *mqpb.Status) any {
				return &mqpb.SyncLiteSubscriptionResponse{Status: s}
			}),
	}}
}
